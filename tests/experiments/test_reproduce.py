import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from lava_fixed import FixedWeightClassifier
from lava_fixed.presets import PRESETS
from lava_fixed.reference import PaperLayer
from lava_fixed_deploy.cli import run
from lava_fixed_deploy.experiments import reproduction, table_1
from lava_fixed_deploy.experiments.reproduction.attempts import Benchmark, run_attempt
from lava_fixed_deploy.experiments.reproduction.paper import READINGS, STUDIES
from lava_fixed_deploy.folds import splits
from tests.browser import visit

IRIS = Benchmark(*load_iris(return_X_y=True))


@pytest.mark.parametrize("study", STUDIES.values(), ids=STUDIES)
def test_each_axis_has_five_values_around_the_papers_choice(study):
    for experiment, values in study.axes.items():
        for weights in study.rows:
            place = values.index(study.choice(experiment, weights))
            if experiment != "encoder":
                assert len(values) >= 5 and list(values) == sorted(values)
                # No threshold lies below an adder's.
                assert 0 < place < len(values) - 1 or values[place] == -70


@pytest.mark.parametrize(
    ("shared", "each"),
    [
        ({"sizes": [2, 8]}, [{"n_neurons": 2}, {"n_neurons": 8}]),
        (
            {"thresholds_mv": [-69.99, -69.9]},
            [{"element": "lif", "threshold_mv": mv} for mv in (-69.99, -69.9)],
        ),
    ],
)
def test_points_that_share_work_score_as_a_plain_scikit_learn_pipeline(shared, each):
    layer = {
        "n_neurons": 8,
        "element": "adder",
        "weights": "uniform",
        "window_ms": 50,
        "max_spikes": 50,
    }
    ours = run_attempt(IRIS, 3, 1.0, layer, **shared)
    for point, result in zip(each, ours, strict=True):
        pipeline = make_pipeline(
            PaperLayer(**layer | point), LogisticRegression(solver="newton-cg", tol=1e-8)
        )
        folds = splits(np.arange(150), IRIS.y_index, 5, 3)
        expected = cross_val_score(pipeline, IRIS.X, IRIS.y_index, cv=folds, scoring="f1_macro")
        assert result["f1_macro"] == pytest.approx(expected.mean(), abs=0.008)


def test_generators_are_compared_on_one_draw_of_the_weights():
    first, second = (
        {
            (r.experiment, r.values[0]): r.task["layer"]
            for r in reproduction._runs(STUDIES["iris"], n)
            if r.weights == "uniform"
        }
        for n in (1, 2)
    )
    for point, same_weights in ((("encoder", "poisson"), True), (("max_spikes", 312), False)):
        a, b = (PaperLayer(**attempt[point]).fit(IRIS.X) for attempt in (first, second))
        assert np.array_equal(a.weights_pa_, b.weights_pa_) == same_weights
        assert a.spike_seed_ != b.spike_seed_


def test_a_row_reproduces_only_if_our_mean_is_in_the_papers_range():
    points = [
        ("max_spikes", "logistic", "26", [0.90, 0.91]),
        ("max_spikes", "logistic", "312", [0.90, 0.96]),
        ("max_spikes", "uniform", "312", [0.96, 0.98]),
        ("encoder", "logistic", "regular", [0.5, 0.6]),
        ("encoder", "uniform", "regular", [0.5, 0.6]),
        ("baseline", "none", "none", [0.98, 0.99]),
    ]
    attempts = pd.DataFrame(points, columns=["experiment", "weights", "value", "f1_macro"])
    table = table_1(attempts.explode("f1_macro").assign(dataset="iris"))
    assert table.verdict.tolist() == ["lower", "reproduced", "higher"]
    assert table.loc[0, ["lowest", "highest", "minimum_spikes"]].tolist() == [0.90, 0.96, 312]


def test_quick_mode_runs_every_experiment_and_writes_one_page(tmp_path, capsys):
    digits = load_digits()
    images = (digits.images * 15).astype(np.uint8)
    for name, part in (("train", slice(200)), ("test", slice(200, 300))):
        np.savez(tmp_path / name, X=images[part], y=digits.target[part])
    page, table = tmp_path / "page.html", tmp_path / "attempts.csv"
    command = ["reproduce", "breast-cancer", "mnist", "--quick", "--jobs", "1", "--json"]
    command += ["--mnist", str(tmp_path / "train.npz"), str(tmp_path / "test.npz")]
    assert run([*command, "-o", str(page), "--table", str(table)]) == 0
    rows = json.loads(capsys.readouterr().out)["rows"]
    assert len(rows) == 6 and all(row["lowest"] > 0.7 and "verdict" not in row for row in rows)
    done = pd.read_csv(table).groupby("dataset").experiment.agg(set)
    assert all(done[name] == {"baseline", *STUDIES[name].axes} for name in done.index)
    seen = visit(page)
    assert seen.problems == []
    assert "quick run" in seen.text and all(reading in seen.text for reading in READINGS.values())
    assert page.read_text("utf-8").count("<svg") == 11


def test_an_unknown_data_set_is_refused(tmp_path, capsys):
    assert run(["reproduce", "cifar", "-o", str(tmp_path / "page.html")]) == 2
    assert "iris, breast-cancer, mnist" in capsys.readouterr().err


@pytest.mark.parametrize("name", STUDIES)
def test_presets_hold_the_papers_settings(name):
    preset, row = PRESETS[f"paper-{name}"], STUDIES[name].rows["logistic"]
    assert (preset["n_neurons"], preset["max_spikes"]) == (row.n_neurons, row.max_spikes)
    X = np.random.RandomState(0).rand(20, 30)
    layer = FixedWeightClassifier(**preset).fit(X, np.arange(20) % 2).model_.network.layer
    paper = PaperLayer(row.n_neurons).fit(X).weights_pa_.T
    top = 2 ** (layer.weight_bits - 1) - 1
    np.testing.assert_array_equal(layer.weights, np.rint(paper * top / np.abs(paper).max()))


@pytest.mark.parametrize(
    ("name", "load"), [("iris", load_iris), ("breast-cancer", load_breast_cancer)]
)
def test_presets_classify_about_as_well_as_the_paper(name, load):
    X, y = load(return_X_y=True)
    classifier = FixedWeightClassifier(**PRESETS[f"paper-{name}"])
    assert (
        cross_val_score(classifier, X, y, cv=splits(X, y, 5, 0), scoring="f1_macro").mean() > 0.93
    )
