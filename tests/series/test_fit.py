"""Fitting on series, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from lava_fixed import FixedWeightClassifier, FixedWeightLayer, load
from lava_fixed.errors import DataWarning, LavaFixedError
from lava_fixed.fitting import ridge
from lava_fixed.fitting.scaling import fit_channel_scaler
from lava_fixed.model.file import network_hash
from lava_fixed.presets import PRESETS
from tests.series.signals import fitted, hums, shortened

X, y = hums(45)
NEW_X, NEW_Y = hums(90, seed=1)


@pytest.fixture(scope="module")
def classifier():
    return fitted(X, y)


@pytest.mark.parametrize(
    ("preset", "n_neurons"), [("series-small", 256), ("series", 1024), ("series-large", 4096)]
)
def test_presets_learn_a_pitch_at_any_phase(preset, n_neurons):
    found = fitted(X, y, preset)
    assert found.transform(X).shape == (45, n_neurons)
    assert found.score(NEW_X, NEW_Y) > 0.95
    assert found.predict_proba(NEW_X).max(axis=1).mean() > 0.85


def test_noise_gets_no_confident_answers():
    noise = np.random.default_rng(0).standard_normal((2, 90, 60))
    assert fitted(noise[0], NEW_Y).predict_proba(noise[1]).max(axis=1).mean() < 0.55


@pytest.mark.parametrize("settings", [{"weight_bits": 2}, {"readout_bits": None}, {"C": 0.1}])
def test_other_settings_learn_too(settings):
    assert fitted(X, y, **settings).score(NEW_X, NEW_Y) > 0.95


def test_units_offsets_a_dead_channel_and_a_glitch_do_no_harm():
    def raw(series):
        mixed = series * [1e-6, 1e5] + [3, -1e9]
        return np.concatenate([mixed, np.full_like(series[..., :1], 7)], axis=2)

    spoilt = raw(X)
    spoilt[3, 20, 0] = 1e4
    assert fitted(spoilt, y).score(raw(NEW_X), NEW_Y) > 0.95


def test_the_order_of_the_samples_does_not_matter(classifier):
    network = fitted(X[::-1], y[::-1]).model_.network
    assert network_hash(network) == network_hash(classifier.model_.network)


def test_one_channel_may_come_in_any_form():
    flat = X[..., 0]
    expected = fitted(flat[..., None], y).scores(flat)
    for form in flat, flat.tolist(), pd.DataFrame(flat), pd.Series(list(flat)):
        np.testing.assert_array_equal(fitted(form, y).scores(form), expected)


def test_unequal_lengths_are_saved_and_answered_alike_in_any_batch(tmp_path):
    fitted(shortened(X), y).save(tmp_path / "model.npz")
    loaded, series = load(tmp_path / "model.npz"), shortened(hums(90, 80, seed=1)[0])
    assert loaded.score(series, NEW_Y) > 0.9
    np.testing.assert_array_equal(loaded.scores([series[4]]), loaded.scores(series)[4:5])
    with pytest.raises(LavaFixedError, match=r"Series 1 has 200 steps, .* at most .*window=200"):
        loaded.predict([X[0], hums(1, 200)[0][0]])


@pytest.mark.parametrize("shape", [(6, 1, 1), (6, 2, 2), (6, 4, 1)])
def test_the_shortest_and_the_flattest_series_fit(shape):
    labels = np.arange(6) % 2
    levels = np.ones(shape) * labels[:, None, None]
    assert fitted(levels, labels).score(levels, labels) == 1
    assert len(fitted(np.zeros(shape), labels).predict(np.zeros(shape))) == 6


def test_scikit_learn_takes_the_layer_and_the_classifier():
    assert cross_val_score(FixedWeightClassifier(**PRESETS["series"]), X, y, cv=3).min() > 0.9
    counts = FixedWeightLayer(encoder="delayed", n_neurons=30).fit_transform(shortened(X))
    assert counts.shape == (45, 30) and np.mean(counts.std(axis=0) > 0) > 0.9


def with_value(place, value):
    changed = X.copy()
    changed[place] = value
    return changed


@pytest.mark.parametrize(
    ("series", "message"),
    [
        (with_value((2, 5, 1), np.nan), "Series 2, step 5, channel 1 is NaN"),
        (with_value((2, 59, 1), np.nan), "Series 2, step 59, channel 1 is NaN"),
        (with_value((2, 5), np.nan), "Series 2, step 5, channel 0 is NaN"),
        (with_value(2, np.nan), "Series 2, step 0, channel 0 is NaN"),
        (with_value((2, 59), np.inf), "Series 2, step 59, channel 0 is infinite"),
        (X.swapaxes(1, 2), "swapaxes"),
        ([series.T for series in shortened(X)], "swapaxes"),
        ([*X[:-1], X[0, :50, :1]], r"Series 44 has the shape \(50, 1\)"),
        (X[..., None], "must have the shape"),
        (X.astype(str), "real numbers"),
        (np.zeros((45, 70_000, 2), np.float32), "steps"),
    ],
)
def test_bad_series_are_refused_in_training_and_after(classifier, series, message):
    with pytest.raises(LavaFixedError, match=message):
        fitted(series, y)
    with pytest.raises(LavaFixedError, match=message):
        classifier.predict(series)


def test_series_unlike_those_of_training_are_noticed(classifier):
    with pytest.raises(LavaFixedError, match="series of 2 channels, and these have 1"):
        classifier.predict(X[..., :1])
    with pytest.raises(LavaFixedError, match="Series 0 has 50 steps, and the model takes 60"):
        classifier.predict(X[:, :50])
    with pytest.warns(DataWarning, match="another scale"):
        classifier.predict(X * 1000)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_steps": 8}, "n_steps has no meaning for series"),
        ({"kernel_size": 3}, "kernel_size has no meaning for series"),
        ({"weight_bits": 4}, "weight_bits"),
        ({"window": 59}, "Series 0 has 60 steps, and window is 59"),
        ({"window": 60, "encoder": None}, "belong to series"),
        ({"window": 500}, "set hop too"),
        ({"hop": 5}, "Set window too"),
        ({"window": 60, "hop": 5}, "cut_windows"),
    ],
)
def test_settings_that_series_cannot_use_are_refused(settings, message):
    with pytest.raises(LavaFixedError, match=message):
        fitted(X, y, **settings)


@pytest.mark.parametrize("seed", range(20))
def test_a_chip_can_scale_raw_words_with_one_division(seed):
    rng = np.random.default_rng(seed)
    low = rng.integers(-32_768, 32_000)
    seen = rng.integers(low, low + min(2 ** rng.integers(2, 17), 32_768 - low), (500, 1))
    scaler, words = fit_channel_scaler(seen), np.arange(-32_768, 32_768)
    first, second = (scaler.knots[0, :2] * 2**16).astype(np.int64)
    stride = second - first
    levels = ((words * 2**16 - first + stride // 2 - 1) // stride).clip(0, 255)
    np.testing.assert_array_equal(scaler.transform(words[:, None])[:, 0], levels)
    assert np.ptp(scaler.transform(seen)) > 250


@pytest.mark.parametrize("shape", [(24, 40), (40, 6)])
def test_ridge_equals_refitting_scikit_learn_without_each_row(shape, monkeypatch):
    monkeypatch.setattr(ridge, "_LEAST_SPREAD", 0)
    rng = np.random.default_rng(0)
    labels, weight = np.arange(shape[0]) % 3, rng.uniform(1, 3, shape[0])
    counts = rng.poisson(20 + 4 * labels[:, None] * rng.standard_normal(shape[1]).clip(-2))
    mean = np.average(counts, 0, weight)
    standard = (counts - mean) / np.average((counts - mean) ** 2, 0, weight) ** 0.5
    targets = 2 * np.eye(3)[labels] - 1
    usual = np.average(targets, 0, weight)

    def likeness(alpha):
        outputs = [
            Ridge(alpha).fit(standard, targets, weight * (1 - own)).predict(standard)[row] - usual
            for row, own in enumerate(np.eye(shape[0]))
        ]
        return (
            np.sum(weight @ (outputs * (targets - usual)))
            / np.sum(weight @ np.square(outputs)) ** 0.5
        )

    monkeypatch.setattr(ridge, "_PENALTIES", np.logspace(-2, 1, 4))
    alpha = max(ridge._PENALTIES * shape[1] * weight.mean(), key=likeness)
    found = ridge.fit_ridge(counts, labels, 3, weight)
    assert pytest.approx(alpha) == 1 / found.C
    expected = Ridge(alpha).fit(standard, targets, weight).predict(standard)
    np.testing.assert_allclose(found.readout.logits(counts) / found.gain, expected, atol=1e-3)


def test_the_channels_of_frames_go_by_name():
    frames = [pd.DataFrame(each).add_prefix("channel ") for each in X]
    mixed = [frame.iloc[:, ::-1] if n % 2 else frame for n, frame in enumerate(frames)]
    named, plain = fitted(mixed, y), fitted(X, y)
    np.testing.assert_array_equal(named.transform(mixed[1:]), plain.transform(X[1:]))
    np.testing.assert_array_equal(named.model_.scores(mixed[1:]), plain.model_.scores(X[1:]))
    with pytest.raises(LavaFixedError, match='needs the column "channel 0"'):
        named.predict([frames[0].iloc[:, 1:]])
