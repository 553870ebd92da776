"""Data on another scale is noticed, and ordinary data is not."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from lava_fixed import FixedWeightClassifier
from lava_fixed.errors import DataWarning
from lava_fixed.presets import PRESETS

pytestmark = pytest.mark.filterwarnings("error")
rng = np.random.default_rng(0)
IDLE = np.arange(400) < 3
DATA = {
    "flowers": load_iris().data,
    "cells": load_breast_cancer().data,
    "sensors": rng.normal([20, 50, 1000, 0], [1, 5, 10, 1], (400, 4)),
    "centred": rng.normal(0, 1, (400, 6)),
    "machine": rng.lognormal(np.where(IDLE, -7, 0)[:, None], 0.3, (400, 4)),
    "sparse": rng.exponential(1, (400, 50)) * (rng.random((400, 50)) < 0.05),
    "skewed": rng.lognormal(0, 4, (400, 5)),
    "bytes": (load_digits().images[:200] / 16 * 255).astype(np.uint8),
    "fractions": load_digits().images[:200] / 16,
}


@cache
def model_of(name, scaling="auto"):
    X = DATA[name]
    settings = PRESETS["image-small"] if X.ndim > 2 else {"n_neurons": 4, "scaling": scaling}
    return FixedWeightClassifier(**settings).fit(X, np.arange(len(X)) % 2).model_


def verdict(model, *blocks):
    survey = model.survey()
    for block in blocks:
        model.inputs(block, survey)
    return survey.other_scale()


def changed(name, column, change, rows=slice(None)):
    X = DATA[name].copy()
    X[rows, column] = change(X[rows, column])
    return X


OTHER_SCALES = {
    "millimetres": ("flowers", DATA["flowers"] * 10),
    "one in millimetres": ("flowers", DATA["flowers"][:1] * 10),
    "metres": ("flowers", DATA["flowers"] / 100),
    "standardised": ("cells", (DATA["cells"] - DATA["cells"].mean(0)) / DATA["cells"].std(0)),
    "fahrenheit": ("sensors", changed("sensors", 0, lambda c: c * 1.8 + 32)),
    "one column in thousands": ("cells", changed("cells", 3, lambda c: c / 1000)),
    "volts": ("centred", DATA["centred"] / 1000),
    "sparse": ("sparse", DATA["sparse"] * 1000),
    "fractions for bytes": ("bytes", DATA["fractions"]),
    "one image of fractions": ("bytes", DATA["fractions"][:1]),
    "bytes for fractions": ("fractions", DATA["bytes"]),
    "one image of bytes": ("fractions", DATA["bytes"][:1]),
}
FAULTY = changed("sensors", [0, 1], lambda c: c * 100, slice(5))
ORDINARY = {
    "faults among others": ("sensors", FAULTY),
    "faults alone": ("sensors", FAULTY[:5]),
    "wild rows": ("sensors", changed("sensors", slice(None), lambda c: c * 1e6, slice(40))),
    "sparse faults": ("sparse", np.eye(400, 50) * 1e3),
    "one class": ("flowers", DATA["flowers"][:50]),
    "steady": ("sensors", np.tile([20, 50, 1000, 0.001], (100, 1))),
    "drifted": ("sensors", changed("sensors", 0, lambda c: c + np.linspace(0, 8, 400))),
    "idle": ("machine", np.tile(DATA["machine"][IDLE], (20, 1)) / 2),
    "dark": ("bytes", DATA["bytes"] // 128),
    "dim": ("bytes", DATA["bytes"] / 20),
    "dim fractions": ("fractions", DATA["fractions"] / 50),
    "black": ("bytes", np.zeros((9, 8, 8))),
}


@pytest.mark.parametrize("case", OTHER_SCALES)
def test_another_scale_is_warned_of_however_it_is_cut(case):
    name, X = OTHER_SCALES[case]
    with pytest.warns(DataWarning, match="on another scale") as caught:
        assert len(model_of(name).predict(X)) == len(X)
    assert [verdict(model_of(name), *X[:, None])] == [str(each.message) for each in caught]


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_samples_get_answers_without_a_word(case):
    name, X = ORDINARY[case]
    assert len(model_of(name).predict(X)) == len(X)
    assert verdict(model_of(name), X) is None


@pytest.mark.parametrize("scaling", ["rank", "minmax", "shared"])
@pytest.mark.parametrize("name", [name for name, X in DATA.items() if X.ndim == 2])
def test_no_training_sample_is_on_another_scale(name, scaling):
    model, X = model_of(name, scaling), DATA[name]
    for each in model, replace(model, columns=None):  # As a version 1 file opens.
        assert not any(verdict(each, part) for part in (X, *X[:50, None]))


def test_both_ranges_are_given_whatever_cells_are_empty():
    X = DATA["flowers"] * 10
    X[[0, -1], 0] = X[:3, 1:3] = X[4:7, 3] = np.nan
    assert "feature 0 runs from 43 to 79 here, and from 4.3 to 7.9 in training" in verdict(
        model_of("flowers"), X
    )
    assert "the pixels run from 0 to 1 here, and from 0 to 255 in training" in verdict(
        model_of("bytes"), DATA["fractions"]
    )
