"""The integer network: the one object that every digital target consumes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lava_fixed.errors import LavaFixedError, check_integer, check_number
from lava_fixed.limits import (
    MAX_CLASSES,
    MAX_FEATURES,
    MAX_FILTERS,
    MAX_NEURONS,
    MAX_WEIGHTS,
    check_size,
)
from lava_fixed.network.encoders import Encoder
from lava_fixed.network.geometries import Convolution
from lava_fixed.plumbing.arrays import check_shape, freeze_integer, freeze_integers

FRACTION_BITS = 7
"""Current and voltage count in 128ths of a weight: Lava shifts by 6, and wants even weights."""
DECAY_BITS = 12
FULL_DECAY = 1 << DECAY_BITS
VOLTAGE_LIMIT = (1 << 23) - 1
BIAS_BITS = 12
MAX_THRESHOLD = (1 << 16) - 1


@dataclass(frozen=True, eq=False)
class LIF:
    """Leaky integrate-and-fire neurons, which start each sample at rest. At each step::

        decay(x, d) = sign(x) * (abs(x) * (4096 - d) >> 12)
        current = decay(current, current_decay) + (drive << 7)
        voltage = clip(decay(voltage, voltage_decay) + current + (bias << 7), +-(2**23 - 1))
        spike   = voltage > threshold << 7, and then voltage = 0

    ``drive`` is the sum of the weights of the inputs that fired. This is Lava's fixed-point
    ``LIFReset`` with weights ``2 * w``, ``vth = 2 * threshold``, ``bias_mant = 2 * bias``,
    ``bias_exp = 6``, ``du = current_decay - 1`` and ``dv = voltage_decay``.
    """

    threshold: int
    bias: np.ndarray
    """int32 (n_filters,)."""
    current_decay: int = FULL_DECAY
    """4096 keeps nothing from step to step."""
    voltage_decay: int = 0
    """0 does not leak."""

    def __post_init__(self) -> None:
        freeze_integer(self, "threshold", 0, MAX_THRESHOLD)
        freeze_integer(self, "current_decay", 1, FULL_DECAY)
        freeze_integer(self, "voltage_decay", 0, FULL_DECAY - 1)
        freeze_integers(self, "bias", 1, BIAS_BITS, np.int32)


@dataclass(frozen=True, eq=False)
class Layer:
    """Encoder, fixed weights, elements and pooling: from 8-bit inputs to counts.

    A dense layer is a convolution whose one window is the whole input, so each of its neurons has
    a filter to itself.
    """

    encoder: Encoder
    weights: np.ndarray
    """int8 (n_filters, n_taps)."""
    weight_bits: int
    lif: LIF | None
    """``None`` makes the elements adders, whose count is their drive summed over all steps."""
    convolution: Convolution | None = None

    def __post_init__(self) -> None:
        freeze_integer(self, "weight_bits", 2, 8)
        freeze_integers(self, "weights", 2, self.weight_bits, np.int8)
        check_layer_size(self.n_filters, self.n_features, self.convolution)
        if self.convolution:
            check_shape("weights", self.weights, (self.n_filters, self.convolution.n_taps))
        if self.lif:
            check_shape("bias", self.lif.bias, (self.n_filters,))

    @property
    def n_steps(self) -> int:
        return self.encoder.n_steps

    @property
    def n_features(self) -> int:
        return self.convolution.n_features if self.convolution else self.weights.shape[1]

    @property
    def n_filters(self) -> int:
        return self.weights.shape[0]

    @property
    def n_neurons(self) -> int:
        return self.n_filters * (math.prod(self.convolution.grid) if self.convolution else 1)

    @property
    def n_counts(self) -> int:
        return self.n_filters * (math.prod(self.convolution.pooled_grid) if self.convolution else 1)

    @cached_property
    def windows(self) -> np.ndarray:
        """int32 (n_positions, n_taps): the input under each tap, at each position."""
        if self.convolution:
            return self.convolution.windows()
        return np.arange(self.n_features, dtype=np.int32)[None]

    @cached_property
    def pools(self) -> np.ndarray:
        """int32 (n_positions,): the pool of each position."""
        return self.convolution.pools() if self.convolution else np.zeros(1, np.int32)

    @cached_property
    def count_of_neuron(self) -> np.ndarray:
        """(n_neurons,): the count that each neuron adds to."""
        return (self.pools[:, None] * self.n_filters + np.arange(self.n_filters)).ravel()

    def flatten(self, X: np.ndarray, image_shape: tuple[int, ...] | None = None) -> np.ndarray:
        """Rows or images as (n_samples, n_features), once their shape is seen to match.

        A dense layer does not know the ``image_shape`` that it was made for, if any.
        """
        image_shape = self.convolution.image_shape if self.convolution else image_shape
        expected = image_shape or (self.n_features,)
        matches = X.ndim >= 2 and math.prod(X.shape[1:]) == self.n_features
        if matches and image_shape and X.ndim > 2:
            matches = X.shape[1:3] == expected[:2]
        if not matches:
            raise LavaFixedError(
                f"The model takes samples of shape {expected}, and these have {X.shape[1:]}."
            )
        return X.reshape(len(X), self.n_features)

    def check_inputs(self, inputs: np.ndarray) -> None:
        if inputs.dtype != np.uint8 or inputs.shape[1:] != (self.n_features,):
            raise LavaFixedError(
                f"A network takes uint8 inputs of shape (n_samples, {self.n_features}), not "
                f"{inputs.dtype} of shape {inputs.shape}. `model.inputs(X)` makes them."
            )


def check_layer_size(n_filters: int, n_features: int, convolution: Convolution | None) -> None:
    advice = "Lower n_neurons."
    check_integer("n_neurons", n_filters, 1, MAX_FILTERS)
    check_size("features", n_features, MAX_FEATURES, "Use fewer columns.")
    n_taps = convolution.n_taps if convolution else n_features
    check_size("weights", n_filters * n_taps, MAX_WEIGHTS, advice)
    if convolution:
        check_size("neurons", n_filters * math.prod(convolution.grid), MAX_NEURONS, advice)


@dataclass(frozen=True, eq=False)
class Readout:
    """``scores = counts @ weights.T + intercept``. The first highest score names the class."""

    weights: np.ndarray
    """int8 (n_classes, n_counts)."""
    intercept: np.ndarray
    """int64 (n_classes,)."""
    bits: int
    scale: float
    """Logits per unit of score. It gives probabilities; no target needs it."""

    def __post_init__(self) -> None:
        freeze_integer(self, "bits", 2, 8, "readout_bits")
        freeze_integers(self, "weights", 2, self.bits, np.int8)
        freeze_integers(self, "intercept", 1, 48, np.int64)
        check_integer("The number of classes", len(self.weights), 2, MAX_CLASSES)
        check_size("readout weights", self.weights.size, MAX_WEIGHTS, "Lower n_neurons.")
        check_shape("intercept", self.intercept, (len(self.weights),))
        check_number("The readout's scale", self.scale, 1e-100, 1e100)

    def scores(self, counts: np.ndarray) -> np.ndarray:
        """int64 (n_samples, n_classes)."""
        return counts.astype(np.int64) @ self.weights.T.astype(np.int64) + self.intercept


@dataclass(frozen=True, eq=False)
class Network:
    """A fixed layer and its readout: from 8-bit inputs to integer class scores."""

    layer: Layer
    readout: Readout

    def __post_init__(self) -> None:
        shape = (self.n_classes, self.layer.n_counts)
        check_shape("The readout's weights", self.readout.weights, shape)

    @property
    def n_classes(self) -> int:
        return len(self.readout.weights)

    @property
    def unpooled_readout(self) -> np.ndarray:
        """int8 (n_classes, n_neurons): the readout with the pooling folded into its columns."""
        return self.readout.weights[:, self.layer.count_of_neuron]
