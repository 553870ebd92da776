"""The default layer, whose neurons the labels choose."""

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import balanced_accuracy_score

from lava_fixed import FixedWeightClassifier, FixedWeightLayer, load
from lava_fixed.errors import LavaFixedError
from lava_fixed.fitting import chosen
from lava_fixed.loihi.chip import chip_fit

WINE = load_wine(return_X_y=True)


def rare_fault(rng):
    y = np.arange(4000) % 100 < 2
    X = rng.normal(size=(len(y), 8))
    X[:, 5] -= 12 * y
    return X, y


def rare_fault_among_skewed_columns(rng):
    X, y = rare_fault(rng)
    return np.column_stack([X, rng.lognormal(sigma=3, size=(len(y), 6))]), y


def rare_fault_beside_an_error_code(rng):
    y = np.arange(12_000) < 24
    X = rng.normal(size=(len(y), 8))
    X[:, 5] += 12 * y
    X[100:103, 5] = -9999
    return X, y


def spectra(rng):
    y, place = rng.integers(3, size=800), np.linspace(0, 1, 200)
    baseline = rng.normal(size=(len(y), 2)) @ [np.full(200, 2), place]
    peak = 0.15 * np.exp(-(((place - 0.25 * (1 + y[:, None])) / 0.02) ** 2))
    return baseline + peak + rng.normal(0, 0.01, baseline.shape), y


def two_columns_among_many(rng):
    X = rng.normal(size=(2000, 2000))
    return X, X[:, 3] > X[:, 1234]


def every_column_a_little(rng):
    X = rng.normal(size=(3000, 20))
    return X, X @ rng.normal(size=20) > 0


@pytest.mark.parametrize(
    "task",
    [
        rare_fault,
        rare_fault_among_skewed_columns,
        rare_fault_beside_an_error_code,
        spectra,
        two_columns_among_many,
        every_column_a_little,
    ],
)
def test_it_solves_what_a_linear_rule_would(task):
    X, y = task(np.random.default_rng(3))
    classifier = FixedWeightClassifier().fit(X[::2], y[::2])
    assert balanced_accuracy_score(y[1::2], classifier.predict(X[1::2])) >= 0.95


def test_labels_of_pure_noise_give_no_confidence():
    rng = np.random.default_rng(0)
    classifier = FixedWeightClassifier().fit(rng.normal(size=(600, 30)), rng.integers(2, size=600))
    assert classifier.predict_proba(rng.normal(size=(500, 30))).max(axis=1).mean() < 0.65


@pytest.mark.parametrize("noise", [0, 0.2])
@pytest.mark.parametrize(("n_columns", "n_values"), [(1, 7), (3, 2), (2, 5)])
def test_a_table_of_a_few_rows_that_recur_is_learnt_row_by_row(n_columns, n_values, noise):
    rng = np.random.default_rng(0)
    X = rng.integers(n_values, size=(1500, n_columns))
    parity = X.sum(axis=1) % 2
    y = np.where(rng.random(len(X)) < noise, 1 - parity, parity)
    assert FixedWeightClassifier().fit(X, y).score(X, parity) == 1


def test_repeating_a_table_of_few_values_changes_nothing():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200, 8))
    y = X[:, 0] ^ (rng.random(len(X)) < 0.2)
    once, often = (FixedWeightClassifier().fit(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 16))
    assert np.array_equal(once.scores(X), often.scores(X))


def test_many_classes_of_three_rows_beside_a_large_one():
    rng = np.random.default_rng(0)
    means, y = rng.normal(0, 1.5, (100, 20)), np.r_[np.arange(300) % 100, [0] * 300]
    classifier = FixedWeightClassifier().fit(rng.normal(means[y]), y)
    assert classifier.score(rng.normal(means[y[:300]]), y[:300]) > 0.85


def test_a_threshold_takes_the_blind_draw_unless_neurons_are_asked_to_be_chosen():
    assert not FixedWeightClassifier(threshold=900).chooses()
    assert FixedWeightClassifier(threshold=900, draw="chosen").chooses()


def test_the_unit_of_the_sample_weights_changes_nothing():
    X, y = WINE
    plain, tiny = (FixedWeightClassifier().fit(X, y, np.full(len(y), w)) for w in (1, 2.0**-20))
    assert np.array_equal(plain.scores(X), tiny.scores(X))


def test_the_default_is_sparse_and_fits_loihi():
    network = FixedWeightClassifier().fit(*load_digits(return_X_y=True)).model_.network
    assert network.layer.encoder.kind == "graded" and network.layer.n_neurons <= 250
    assert np.count_nonzero(network.layer.weights) < network.layer.weights.size / 4
    assert chip_fit(network).fits


def test_a_rare_class_survives_the_thinning_of_a_long_table(monkeypatch):
    monkeypatch.setattr(chosen, "_MOST_ROWS", 200)
    X, y = rare_fault(np.random.default_rng(0))
    y &= np.arange(len(y)) < 1000
    X[1000:, 5] = np.random.default_rng(1).normal(size=3000)
    assert FixedWeightClassifier().fit(X[::2], y[::2]).predict(X[1::2]).tolist() == y[1::2].tolist()


@pytest.mark.parametrize(
    ("name", "value", "found"),
    [
        *(("n_neurons", n, lambda m: m.network.layer.n_neurons) for n in (1, 7, 64, 300)),
        ("n_steps", 1, lambda m: m.network.layer.n_steps),
        ("weight_bits", 2, lambda m: m.network.layer.weight_bits),
        ("readout_bits", 5, lambda m: m.network.readout.bits),
        ("threshold", 0, lambda m: m.network.layer.element.threshold),
        ("threshold", 900, lambda m: m.network.layer.element.threshold),
        ("voltage_decay", 4095, lambda m: m.network.layer.element.voltage_decay),
        ("C", 3.0, lambda m: m.origin.C),
        ("scaling", "shared", lambda m: "shared" * (len(m.scaler.knots) == 1)),
    ],
)
def test_a_setting_is_obeyed(name, value, found):
    classifier = FixedWeightClassifier(draw="chosen", **{name: value}).fit(*WINE)
    assert classifier.model_.network.layer.encoder.kind == "graded"
    assert found(classifier.model_) == value
    assert classifier.score(*WINE) > (0.6 if value == 1 and name == "n_neurons" else 0.85)


@pytest.mark.parametrize(
    "settings",
    [{"element": "adder"}, {"max_spikes": 9}, {"centred": False}, {"current_decay": 99}],
    ids=str,
)
def test_a_setting_that_needs_the_blind_draw_gets_it(settings):
    layer = FixedWeightClassifier(**settings).fit(*WINE).model_.network.layer
    assert (layer.encoder.kind, layer.n_neurons) == ("regular", 250)
    with pytest.raises(LavaFixedError, match=f"{next(iter(settings))}=.* needs the blind draw"):
        FixedWeightClassifier(draw="chosen", **settings).fit(*WINE)


def test_a_blind_draw_refuses_the_graded_encoder():
    for estimator in FixedWeightLayer(), FixedWeightClassifier(draw="blind"):
        with pytest.raises(LavaFixedError, match="graded encoder is for chosen neurons"):
            estimator.set_params(encoder="graded").fit(*WINE)


def test_the_weights_come_from_the_map():
    def weights(**settings):
        return FixedWeightClassifier(**settings).fit(*WINE).model_.network.layer.weights

    assert not np.array_equal(weights(n_neurons=9), weights(n_neurons=9, map_r=1.9))
    # With no chaos every value is the orbit's mean, which centring takes away.
    assert not weights(map_r=0).any()


def test_it_comes_back_from_its_file(tmp_path):
    fitted = FixedWeightClassifier().fit(*WINE)
    fitted.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert np.array_equal(loaded.scores(WINE[0]), fitted.scores(WINE[0]))
    assert loaded.model_.origin.C == fitted.model_.origin.C
    assert loaded.model_.describe() == fitted.model_.describe()
