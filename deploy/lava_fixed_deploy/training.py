"""Training on a data source, with an accuracy measured on samples that the fit never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.estimators import FixedWeightClassifier
from lava_fixed.model import Model
from lava_fixed.model.records import hash_rows
from lava_fixed.plumbing.files import PathLike
from lava_fixed.plumbing.progress import progress
from lava_fixed_deploy.data import Data, check_source, load_data
from lava_fixed_deploy.folds import first_copies, splits, thinned

MAX_FOLDED_SAMPLES = 2000
MAX_FOLDED_VALUES = 1 << 18
"""Beyond these sizes, five more fits would be felt, and one smaller fit stands in for them."""
MAX_TEST_SAMPLES = 10_000


@dataclass(frozen=True)
class HeldOut:
    """An accuracy on samples that the model which answered had not been fitted on."""

    accuracy: float
    n_samples: int
    method: str
    commonest_share: float
    """The accuracy of always naming the commonest class."""

    @classmethod
    def of(cls, predicted: np.ndarray, y: np.ndarray, method: str) -> "HeldOut":
        commonest = np.unique(y, return_counts=True)[1].max()
        return cls(float(np.mean(predicted == y)), len(y), method, float(commonest / len(y)))

    def __str__(self) -> str:
        guessing = self.accuracy <= self.commonest_share < 1
        remark = ", no better than always naming one class" * guessing
        return f"{self.accuracy:.2%} of {self.n_samples:,} samples ({self.method}){remark}"


@dataclass(frozen=True)
class Training:
    model: Model
    """Fitted on all of the data."""
    n_samples: int
    held_out: HeldOut | None
    """None where holding samples out would leave a single class."""

    def __str__(self) -> str:
        layer = self.model.network.layer
        column = f' of "{self.model.label_name}"' if self.model.label_name else ""
        accuracy = self.held_out or "unknown, as there are too few distinct samples to hold any out"
        return (
            f"Trained on {self.n_samples:,} samples: {layer.n_features:,} features -> "
            f"{layer.n_neurons:,} {layer.element.noun} -> {len(self.model.classes):,} classes"
            f"{column}, {layer.n_steps} steps, {layer.weight_bits}-bit weights.\n"
            f"Held-out accuracy: {accuracy}."
        )

    def figures(self) -> dict[str, Any]:
        layer, held_out = self.model.network.layer, self.held_out
        return {
            "n_samples": self.n_samples,
            "n_features": layer.n_features,
            "n_neurons": layer.n_neurons,
            "n_steps": layer.n_steps,
            "weight_bits": layer.weight_bits,
            "classes": self.model.classes.tolist(),
            "accuracy": held_out and held_out.accuracy,
            "held_out_samples": held_out and held_out.n_samples,
            "held_out_method": held_out and held_out.method,
        }


def train(
    source: PathLike,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    limit: int | None = None,
    test: PathLike | None = None,
    **settings: Any,
) -> Training:
    """Fit a `FixedWeightClassifier` with ``settings`` on ``source``, and measure its accuracy.

    It is measured on the source ``test``, which for ``mnist`` is its test images. Failing that,
    `estimate_accuracy` holds samples out.
    """
    FixedWeightClassifier(**settings).check_settings()
    data = load_data(source, label=label, ignore=ignore, limit=limit)
    if test is None and source in ("mnist", "mnist-train"):
        test = "mnist-test"
    if test is None:
        return Training(fit_model(data, settings), len(data), estimate_accuracy(data, settings))
    check_source(test)
    model = fit_model(data, settings)
    return Training(model, len(data), _accuracy_on(test, model, data))


def fit_model(data: Data, settings: Mapping[str, Any]) -> Model:
    """A model fitted on all of ``data``, which remembers the names of its columns."""
    model = FixedWeightClassifier(**settings).fit(data.X, data.y).model_
    return replace(model, feature_names=data.feature_names, label_name=data.label_name)


def estimate_accuracy(data: Data, settings: Mapping[str, Any]) -> HeldOut | None:
    """Cross-validate on small data. On large data, fit once on a part, and test on another."""
    assert data.y is not None
    folds = splits(data.X, data.y)
    method = f"{len(folds)}-fold cross-validation"
    if len(data) > MAX_FOLDED_SAMPLES or data.X.size > MAX_FOLDED_VALUES:
        fitted, tested = folds[0]
        fitted = thinned(fitted, data.y, max(len(data) // 4, MAX_FOLDED_SAMPLES))
        folds = [(fitted, thinned(tested, data.y, MAX_TEST_SAMPLES))]
        method = f"by a second fit, on {len(fitted):,} others"
    if any(len(np.unique(data.y[fitted])) < 2 for fitted, _ in folds):
        return None
    predicted = [
        fit_model(data[fitted], settings).predict(data.X[tested])
        for fitted, tested in progress(folds, "Measuring accuracy", unit="fit")
    ]
    y = np.concatenate([data.y[tested] for _, tested in folds])
    return HeldOut.of(np.concatenate(predicted), y, method)


def _accuracy_on(test: PathLike, model: Model, trained: Data) -> HeldOut:
    """On those samples of ``test`` that are not copies of training samples."""
    given = load_data(test, model, need_labels=True)
    both = np.concatenate([model.rows(trained.X), model.rows(given.X)])
    unseen = given[first_copies(both)[len(trained) :] >= len(trained)]
    if not unseen or (model.origin and model.origin.data_hash == hash_rows(model.inputs(given.X))):
        raise LavaFixedError(f"{test} holds the training samples. Test on others.")
    method = f"tested on {test}"
    if n_copies := len(given) - len(unseen):
        method += f", less {n_copies:,} that training saw"
    assert unseen.y is not None
    return HeldOut.of(model.predict(unseen.X), unseen.y, method)
