import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris
from sklearn.metrics import accuracy_score, f1_score, recall_score

from lava_fixed import FixedWeightClassifier
from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.cli import run
from lava_fixed_deploy.commands import experiments as commands
from lava_fixed_deploy.experiments import Engine, summarise, sweep
from lava_fixed_deploy.folds import splits
from lava_fixed_deploy.scoring import metrics
from tests.browser import visit

X, Y = load_iris(return_X_y=True)
labels = st.lists(st.integers(0, 4), min_size=5, max_size=40).map(np.array)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(labels, st.integers(2, 5), st.integers(0, 99))
def test_folds_partition_each_class_evenly_and_scores_equal_scikit_learns(y, folds, seed):
    parts = splits(np.arange(len(y)), y, folds, seed)
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(len(y)))
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in parts)
    assert np.ptp([np.bincount(y[test], minlength=5) for _, test in parts], axis=0).max() <= 1
    guesses = np.random.RandomState(seed).randint(0, 6, len(y))
    expected = {
        "accuracy": accuracy_score(y, guesses),
        "balanced_accuracy": recall_score(y, guesses, labels=np.unique(y), average="macro"),
        "f1_macro": f1_score(y, guesses, average="macro"),
    }
    assert metrics(y, guesses) == pytest.approx(expected)


def test_each_row_is_that_fit_scored_on_its_held_out_fold():
    names = np.array(["a", "b", "c"])[Y]
    grid = {"n_neurons": np.array([3, 20]), "n_steps": range(4, 9, 4), "draw": ["chosen", "blind"]}
    table = sweep(
        X, names, grid, settings={"C": 1, "random_state": 7}, seeds=2, folds=3, engine=Engine(1)
    )
    assert len(table.drop_duplicates([*grid, "seed", "fold"])) == len(table) == 48
    assert set(table.seed) == {7, 8}
    for row in table[::5].itertuples():
        train, test = splits(X, Y, 3, row.seed)[row.fold]
        fitted = FixedWeightClassifier(
            row.n_neurons, row.n_steps, draw=row.draw, C=1, random_state=row.seed
        )
        assert row.accuracy == fitted.fit(X[train], Y[train]).score(X[test], Y[test])
        layer = fitted.model_.network.layer
        sent = layer.encoder.frames(fitted.model_.inputs(X[test])) != 0
        synapses = layer.weights != 0 if row.draw == "chosen" else np.ones_like(layer.weights)
        layer_spikes = fitted.transform(X[test]).sum()
        assert row.input_spikes == pytest.approx(sent.sum() / len(test))
        assert row.layer_spikes == pytest.approx(layer_spikes / len(test))
        assert row.synaptic_operations == pytest.approx(
            ((sent.astype(int) @ synapses.T).sum() + layer_spikes * 3) / len(test)
        )
    assert summarise(table).accuracy[0] == pytest.approx(table.accuracy[:6].mean())


def test_copies_of_a_row_cannot_pass_for_accuracy():
    random = np.random.RandomState(0)
    noise, y = random.rand(60, 20).repeat(5, axis=0), random.randint(0, 2, 60).repeat(5)
    assert sweep(noise, y, {"C": [10]}, engine=Engine(1)).accuracy.mean() < 0.7


def test_an_impossible_combination_is_marked_and_the_rest_run():
    table = sweep(X, Y, {"n_steps": [2, 8], "max_spikes": [2, 8]}, folds=1, engine=Engine(1))
    assert table.accuracy.isna().tolist() == [False, True, False, False]
    assert "max_spikes" in table.refused[1]


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"neurons": [1]}, {}, "not 'neurons'"),
        ({"encoder": ["regular", "poison"]}, {}, "not 'poison'"),
        ({"encoder": "regular"}, {}, "list of values"),
        ({"n_steps": []}, {}, "list of values"),
        ({"random_state": [1, 2]}, {}, "takes seeds"),
        ({"kernel_size": [5]}, {}, "larger than the image"),
        ({"n_steps": range(1, 1001), "n_neurons": range(1, 1001)}, {}, "Too many grid points"),
        ({"n_steps": [1]}, {"folds": 151}, "too few"),
        ({"n_steps": [1]}, {"seeds": 0}, "seeds"),
        ({}, {"settings": {"n_steps": 0}}, "n_steps"),
    ],
)
def test_a_bad_sweep_is_refused(grid, options, message):
    with pytest.raises(LavaFixedError, match=message):
        sweep(X, Y, grid, engine=Engine(1), **options)


def test_a_class_of_one_sample_is_refused_only_if_it_leaves_a_single_class():
    y = np.where(np.arange(150) == 0, 9, Y)
    assert summarise(sweep(X, y, {}, engine=Engine(1))).accuracy.item() > 0.8
    with pytest.raises(LavaFixedError, match="two classes with two samples"):
        sweep(X, y == 9, {})


def test_the_command_writes_a_table_and_a_page_and_resumes(tmp_path, capsys):
    source, output = tmp_path / "<script>.csv", tmp_path / "sweep.csv"
    pd.DataFrame(X).add_prefix("x").assign(kind=Y).to_csv(source, index=False)
    command = ["sweep", str(source), "-o", str(output), "--folds", "2", "--jobs", "1", "--json"]
    command += ["-g", "n-neurons=4,16", "-g", "element=lif,adder"]
    assert run(command) == 0
    assert len(json.loads(capsys.readouterr().out)["rows"]) == 4
    grid = {"n_neurons": [4, 16], "element": ["lif", "adder"]}
    expected = sweep(X, Y, grid, folds=2, engine=Engine(1))
    pd.testing.assert_frame_equal(pd.read_csv(output, keep_default_na=False), expected)
    seen = visit(tmp_path / "sweep.csv.html")
    assert (seen.problems, seen.n_scripts) == ([], 0)
    assert "<script>.csv" in seen.text

    assert run([*command, "-g", "n_neurons=8"]) == 0
    assert "8 of 12 runs" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-g", "n_steps", "-o", "out.csv"], "not of the form"),
        (["-g", "n_steps=4,many", "-o", "out.csv"], "n_steps takes 1 to 4,096, not 'many'"),
        (["-g", "steps=4", "-o", "out.csv"], "must be one of n_neurons, n_steps"),
        (["-g", "n_steps=1", "-o", "data.csv"], "also an input"),
        (["-g", "n_steps=1", "-o", "out.csv", "--resume", "data.csv"], "also an input"),
        (["-g", "n_steps=1", "-o", "out.csv", "--page", "out.csv"], "Two outputs"),
        (["-g", "n_steps=1", "-o", "missing/out.csv"], "no folder"),
        (["-g", "n_steps=1", "-o", "out.csv", "--jobs", "0"], "jobs"),
    ],
)
def test_the_command_refuses_before_it_works(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text("x,kind\n1,a\n2,b\n")
    assert run(["sweep", "data.csv", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["data.csv"]


def test_a_grid_is_spelt_as_the_options_are():
    axes = ["kernel-size=3,9x1,auto,None", "centred=yes,false", "C=1,1e-2", "element=adder"]
    line = ["iris", "-o", "out.csv", *(f"--grid={axis}" for axis in axes)]
    assert commands.sweep.make_context("sweep", line).params["grid"] == {
        "kernel_size": [3, (9, 1), "auto", None],
        "centred": [True, False],
        "C": [1, 0.01],
        "element": ["adder"],
    }
