"""What the model would score at other settings, with its readout refitted by cross-validation.

A readout is fitted on its own layer's counts and absorbs that layer's rounding. So two layers can
be compared only when each has a readout of its own, fitted on the same samples.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from lava_fixed.fitting.readout import FloatReadout, fit_logistic, quantize
from lava_fixed.fitting.training import TrainingSet, class_weights, fit_layer
from lava_fixed.limits import MAX_STEPS, MAX_THRESHOLD
from lava_fixed.model import Model
from lava_fixed.model.records import Origin
from lava_fixed.settings import ClassifierSettings
from lava_fixed.simulator import LayerSimulator
from lava_fixed_deploy.folds import N_FOLDS, splits
from lava_fixed_deploy.report.measures.blocks import map_fits
from lava_fixed_deploy.report.measures.statistics import Share

_BITS = {2, 3, 4, 6, 8}
_STEPS = {1, 2, 4, 8, 16, 32}

Changes = dict[str, Any]
"""Settings that differ from the model's own."""


@dataclass(frozen=True)
class Point:
    value: int
    accuracy: Share
    deployed: bool


def can_refit(y_index: np.ndarray) -> bool:
    """Whether two classes have a sample for each fold."""
    return bool((np.bincount(y_index) >= N_FOLDS).sum() >= 2)


class Refits:
    """Each method gives a bool for each sample: did a readout that never saw it get it right?"""

    def __init__(
        self,
        model: Model,
        origin: Origin,
        inputs: np.ndarray,
        y_index: np.ndarray,
        on_fit: Callable[[], object],
    ) -> None:
        self.network = model.network
        layer = self.network.layer
        self.settings: Changes = origin.settings | {"weight_bits": layer.weight_bits}
        weight = class_weights(self.settings["class_weight"], model.classes, y_index)[y_index]
        self._data = TrainingSet(
            model.scaler, model.image_shape, inputs, y_index, weight, model.columns
        )
        self._folds = splits(inputs, y_index)
        self._on_fit = on_fit
        self._counts = LayerSimulator(layer).counts(inputs)
        self._readouts = self._fit(self._counts)
        self._deployed = self._score(self._counts, self._readouts)
        self._tried: dict[str, np.ndarray] = {}

    def with_counts(self, counts: np.ndarray) -> np.ndarray:
        if np.array_equal(counts, self._counts):
            return self._deployed
        return self._score(counts, self._fit(counts))

    def with_layer(self, changes: Changes) -> np.ndarray:
        """The layer that `fit` would make behind the model's scaler, with a float readout."""
        if self.settings | changes == self.settings:
            return self._deployed
        if (key := repr(sorted(changes.items()))) not in self._tried:
            settings = ClassifierSettings(**self.settings | changes)
            layer = fit_layer(settings, self._data, settings.random_state)
            self._tried[key] = self.with_counts(LayerSimulator(layer).counts(self._data.inputs))
        return self._tried[key]

    def with_readout_bits(self, bits: int) -> np.ndarray:
        if (key := f"readout of {bits} bits") not in self._tried:
            rounded = []
            for (rows, _), readout in zip(self._folds, self._readouts, strict=True):
                whole = quantize(readout, self._counts[rows], bits, self._data.weight[rows])
                rounded.append(FloatReadout(whole.weights.astype(float), whole.intercept))
            self._tried[key] = self._score(self._counts, rounded)
        return self._tried[key]

    def weight_choices(self) -> dict[int, Changes]:
        own, threshold = self.network.layer.weight_bits, self.settings["threshold"]
        tried = sorted({*_BITS, own})
        choices: dict[int, Changes] = {bits: {"weight_bits": bits} for bits in tried}
        if threshold is not None:
            # A threshold counts in weights, so it must grow with them.
            for bits, changes in choices.items():
                growth = ((1 << bits - 1) - 1) / ((1 << own - 1) - 1)
                changes["threshold"] = min(round(threshold * growth), MAX_THRESHOLD)
        return choices

    def step_choices(self) -> dict[int, Changes]:
        own, max_spikes = self.network.layer.n_steps, self.settings["max_spikes"]
        tried = sorted({*_STEPS, own, min(2 * own, MAX_STEPS)})
        choices: dict[int, Changes] = {n_steps: {"n_steps": n_steps} for n_steps in tried}
        if max_spikes is not None:
            for n_steps, changes in choices.items():
                changes["max_spikes"] = max(round(max_spikes * n_steps / own), 1)
        return choices

    def readout_choices(self) -> list[int]:
        return sorted({*_BITS, self.network.readout.bits})

    def curves(self) -> dict[str, list[Point]]:
        """By setting: accuracy against its value, with every other setting as it is."""
        layer = self.network.layer

        def points(own: int, results: dict[int, np.ndarray]) -> list[Point]:
            return [Point(value, Share.of(right), value == own) for value, right in results.items()]

        def layers(choices: dict[int, Changes]) -> dict[int, np.ndarray]:
            return {value: self.with_layer(changes) for value, changes in choices.items()}

        readouts = {bits: self.with_readout_bits(bits) for bits in self.readout_choices()}
        return {
            "weight_bits": points(layer.weight_bits, layers(self.weight_choices())),
            "readout_bits": points(self.network.readout.bits, readouts),
            "n_steps": points(layer.n_steps, layers(self.step_choices())),
        }

    def _fit(self, counts: np.ndarray) -> list[FloatReadout]:
        data, n_classes, C = self._data, self.network.n_classes, self.settings["C"]

        def fit(fold: int) -> FloatReadout:
            rows, _ = self._folds[fold]
            return fit_logistic(counts[rows], data.y_index[rows], n_classes, data.weight[rows], C)

        readouts = map_fits(fit, len(self._folds), counts.size)
        self._on_fit()
        return readouts

    def _score(self, counts: np.ndarray, readouts: list[FloatReadout]) -> np.ndarray:
        right = np.empty(len(counts), bool)
        for (_, rows), readout in zip(self._folds, readouts, strict=True):
            right[rows] = readout.logits(counts[rows]).argmax(axis=1) == self._data.y_index[rows]
        return right
