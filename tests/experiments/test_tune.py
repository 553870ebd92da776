import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris

from lava_fixed import load
from lava_fixed.activity import measure_activity
from lava_fixed.errors import LavaFixedError
from lava_fixed.loihi.chip import chip_fit
from lava_fixed.settings import ClassifierSettings
from lava_fixed_deploy.cli import run
from lava_fixed_deploy.experiments import Budget, Engine, tune, tuning
from lava_fixed_deploy.experiments.grids import grid_points
from lava_fixed_deploy.experiments.tuning.page import write_tune_page
from lava_fixed_deploy.experiments.tuning.search_space import search_space
from lava_fixed_hdl.estimate import estimate
from tests.browser import visit

X, Y = load_iris(return_X_y=True)
SMALL = {
    "grid": {"n_neurons": [1, 4, 16, 64], "n_steps": [2, 16]},
    "settings": {"draw": "blind", "element": "lif"},
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    return Engine(1, resume=tmp_path_factory.mktemp("tune") / "resume")


def operations(classifier, X):
    model = classifier.model_
    return measure_activity(model.network, model.inputs(X)).synaptic_operations


def test_it_takes_the_most_accurate_within_the_budget(engine):
    found = tune(X, Y, Budget(synaptic_operations=100), engine=engine, **SMALL)
    table = found.table
    assert operations(found.classifier, X) == found.choice.figures["synaptic_operations"] <= 100
    assert found.choice.accuracy == table.accuracy[table.miss == ""].max()
    assert (table.synaptic_operations[table.miss == ""] <= 100).all()
    assert table[table.miss != ""].n_steps.tolist() == [16, 2], "each stops growing once too dear"


def test_it_takes_the_cheapest_within_a_loss(engine):
    best, cheap = (tune(X, Y, max_loss=loss, engine=engine, **SMALL) for loss in (0, 0.1))
    table = cheap.table
    assert best.choice.accuracy == pytest.approx(table.accuracy.max())
    near = table[table.accuracy >= table.accuracy.max() - 0.1]
    cheapest = near.loc[near.synaptic_operations.idxmin()]
    assert (cheap.classifier.n_neurons, cheap.classifier.n_steps) == (
        cheapest.n_neurons,
        cheapest.n_steps,
    )
    assert operations(cheap.classifier, X) < operations(best.classifier, X)


def test_ignoring_a_rare_class_is_no_success(engine):
    random = np.random.RandomState(0)
    rare = np.arange(200) < 10
    noise, small = random.randn(200, 4), {"n_neurons": [1, 16], "n_steps": [8], "element": ["lif"]}
    assert "no better than always naming one class" in str(
        tune(noise, rare, grid=small, engine=engine)
    )

    signal, balanced = noise + 2.0 * rare[:, None], {"class_weight": "balanced"}
    found = tune(signal, rare, max_loss=1, grid=small, settings=balanced, engine=engine)
    assert "balanced accuracy" in str(found) and not found.warning
    assert found.choice.accuracy == found.choice.figures["balanced_accuracy"] > 0.5


def test_the_front_is_what_nothing_dominates(engine):
    found = tune(X, Y, engine=engine, **SMALL)
    points = [(c.figures["synaptic_operations"], c.accuracy) for c in found.contenders]
    undominated = [
        p for p in points if not any(q != p and q[0] <= p[0] and q[1] >= p[1] for q in points)
    ]
    front = tuning.pareto_front(found.contenders, found.budget)
    assert [(c.figures["synaptic_operations"], c.accuracy) for c in front] == sorted(undominated)


def test_hardware_budgets_hold_for_the_saved_model(engine):
    budget = Budget(board="icebreaker", loihi_cores=2, latency_us=10)
    grid = {"n_neurons": [4, 512], "n_steps": [2, 3], "weight_bits": [4]}
    found = tune(X, Y, budget, grid=grid, settings={"element": "lif"}, engine=engine)
    network = found.classifier.model_.network
    on_board, on_chip = estimate(network, "icebreaker"), chip_fit(network)
    assert on_board.fits and on_board.latency_us <= 10
    assert on_chip.fits and on_chip.cores <= 2
    misses = {(c.point["n_neurons"], c.point["n_steps"]): c.miss for c in found.contenders}
    assert "power-of-two" in misses[4, 3]
    assert "latency" in misses[512, 2]


def test_a_model_that_outgrows_the_budget_when_refitted_is_passed_over(engine, monkeypatch):
    measure = tuning.measure_activity

    def dearer(network, inputs):
        activity = measure(network, inputs)
        return activity._replace(layer_operations=activity.layer_operations * 10)

    monkeypatch.setattr(tuning, "measure_activity", dearer)
    found = tune(X, Y, Budget(synaptic_operations=100), engine=engine, **SMALL)
    assert found.classifier.n_neurons == 1


def test_large_images_are_screened_and_then_validated_in_full(monkeypatch, tmp_path):
    monkeypatch.setattr(tuning, "CROSS_VALIDATED_SAMPLES", 100)
    monkeypatch.setattr(tuning, "SCREENING_SAMPLES", 200)
    digits = load_digits()
    grid = {"n_neurons": [2, 12], "n_steps": [4]}
    found = tune(
        digits.images,
        digits.target,
        Budget(synaptic_operations=20_000),
        grid=grid,
        engine=Engine(1),
    )
    assert found.classifier.model_.network.layer.geometry.kind == "convolutional"
    assert found.validation == "300 held-out samples"
    assert not found.choice.screened
    on_sample = next(c for c in found.contenders if c.screened and c.point == found.choice.point)
    assert found.choice.accuracy > max(on_sample.accuracy, 0.9)
    write_tune_page(found, tmp_path / "tune.html")
    assert visit(tmp_path / "tune.html").problems == []


def test_the_search_leaves_given_settings_alone():
    space = search_space({"stride": 1, "max_spikes": 4}, {"C": [1, 2]}, (28, 28), Budget())
    assert "stride" not in space
    assert (space["n_steps"], space["kernel_size"], space["C"]) == ([4, 8], [5, 7], [1, 2])
    assert "kernel_size" not in search_space({"kernel_size": None}, {}, (28, 28), Budget())


@pytest.mark.parametrize(
    ("settings", "shape", "chooses"),
    [
        ({}, (4,), True),
        ({"draw": "chosen"}, (8, 8), True),
        ({"draw": "blind"}, (4,), False),
        ({"max_spikes": 64}, (4,), False),
    ],
)
def test_every_point_searched_is_sound_and_of_one_draw(settings, shape, chooses):
    points = grid_points(search_space(settings, {}, shape, Budget(board="icebreaker")), settings)
    assert {ClassifierSettings(**settings | point).chooses() for point in points} == {chooses}


def test_a_few_chosen_neurons_meet_a_budget_that_the_blind_draw_cannot(engine):
    grid, budget = {"n_neurons": [2, 4, None], "n_steps": [1]}, Budget(synaptic_operations=20)
    chosen, blind = (
        tune(X, Y, budget, grid=grid, settings=settings, engine=engine)
        for settings in ({}, {"draw": "blind"})
    )
    assert chosen.choice.accuracy > 0.9 > blind.choice.accuracy
    assert operations(chosen.classifier, X) <= 20


@pytest.mark.parametrize("limits", [{"board": "zynq"}, {"loihi_cores": 0}, {"latency_us": np.nan}])
def test_a_bad_budget_is_refused(limits):
    with pytest.raises(LavaFixedError, match=next(iter(limits))):
        Budget(**limits)


def test_the_command_saves_the_model_or_else_the_nearest_miss_exits_1(tmp_path, capsys):
    source, output = tmp_path / "flowers.csv", tmp_path / "model.npz"
    pd.DataFrame(X).add_prefix("x").assign(kind=Y).to_csv(source, index=False)
    command = ["tune", str(source), "-o", str(output), "--jobs", "1", "--n-steps", "4"]
    command += ["-g", "n_neurons=2,8", "--synaptic-operations"]
    assert run([*command, "500", "--json"]) == 0
    figures, saved = json.loads(capsys.readouterr().out), load(output)
    assert figures["within_budget"]
    assert operations(saved, X) == figures["synaptic_operations"]
    assert (saved.model_.feature_names, saved.model_.label_name) == (
        ("x0", "x1", "x2", "x3"),
        "kind",
    )

    before = output.read_bytes()
    assert run([*command, "1"]) == 1
    printed = capsys.readouterr().out
    assert "The nearest miss: n_neurons=2" in printed and "the budget is 1." in printed
    assert output.read_bytes() == before
    assert "nearest miss" in (tmp_path / "model.npz.html").read_text("utf-8")
