"""The settings of a layer and of a classifier, which are also the estimators' parameters."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError, check_choice, check_integer, check_number
from lava_fixed.fitting.weights import WEIGHT_SOURCES, logistic_orbit
from lava_fixed.limits import MAX_FEATURES, MAX_FILTERS
from lava_fixed.network import LIF
from lava_fixed.network.encoders import Encoder
from lava_fixed.scaling import SCALINGS

ELEMENTS = ("lif", "adder")


@dataclass(eq=False, repr=False)
class LayerSettings:
    """What shapes a fixed layer. ``None`` leaves a setting to be chosen from the data."""

    n_neurons: int = 250
    """Neurons of a dense layer, or filters of a convolutional one."""
    n_steps: int = 32
    """Steps per sample. Loihi needs a power of two."""
    max_spikes: int | None = None
    """Spikes of a full-scale input. By default, one in each step."""
    encoder: str = "regular"
    """``regular`` spaces an input's spikes evenly; ``poisson`` draws them."""
    element: str = "lif"
    """``lif`` neurons, or ``adder`` elements, which sum their weighted spikes and stay linear."""
    weights: str = "logistic"
    """``logistic``, from the logistic map, or ``uniform`` in [-1, 1]."""
    map_r: float = 1.885
    """The map is ``w -> 1 - r * w**2``."""
    map_a: float = 0.3
    """Input ``i`` of ``n`` starts the map at ``a * sin(i / n * pi / b)``."""
    map_b: float = 5.9
    centred: bool = True
    """Skip the map's first, nearly equal rows and subtract its mean. False is the paper's way."""
    weight_bits: int | None = None
    """2 to 8. By default, the widest that provably fit Loihi or, where none do, Lava. Adders
    take the widest that fit Lava."""
    threshold: int | None = None
    """In units of a weight. By default it follows the spread of the neurons' drive."""
    current_decay: int = 4096
    """4096ths of the current lost in each step."""
    voltage_decay: int = 128
    """4096ths of the voltage lost in each step."""
    scaling: str = "auto"
    """``rank`` or ``minmax`` for each feature, or ``shared`` by all. ``auto`` takes ``shared``
    for a convolution and for 8-bit images, and otherwise ``rank``."""
    image_shape: tuple[int, ...] | None = None
    """Rows, columns and optionally channels of flat images. A convolution assumes a square."""
    kernel_size: int | tuple[int, int] | str | None = None
    """A window's size makes the layer convolutional. ``auto`` suits it to the image."""
    stride: int | tuple[int, int] | None = None
    """Pixels between windows."""
    pool: int | tuple[int, int] | None = None
    """Windows whose counts are summed, along each axis. By default about 4 x 4 pools remain."""
    random_state: Any = 0
    """Seeds the weights and the Poisson encoder."""

    def check_settings(self) -> None:
        """Refuse settings that no data could make right."""
        check_integer("n_neurons", self.n_neurons, 1, MAX_FILTERS)
        check_choice("element", self.element, ELEMENTS)
        check_choice("weights", self.weights, WEIGHT_SOURCES)
        check_choice("scaling", self.scaling, ("auto", *SCALINGS))
        if not isinstance(self.centred, bool | np.bool_):
            raise LavaFixedError(f"centred must be true or false, not {self.centred!r}.")
        if self.weight_bits is not None:
            check_integer("weight_bits", self.weight_bits, 2, 8)
        if self.kernel_size is None and (self.stride is not None or self.pool is not None):
            raise LavaFixedError("stride and pool belong to a convolution. Set kernel_size too.")
        for name in ("kernel_size", "stride", "pool"):
            sizes = getattr(self, name)
            if sizes is not None and (name, str(sizes)) != ("kernel_size", "auto"):
                for size in np.ravel(np.array(sizes, object)):
                    check_integer(name, size, 1, MAX_FEATURES)
        # These check their own arguments.
        self.make_encoder(0)
        logistic_orbit(1, 1, self.map_r, self.map_a, self.map_b)
        self.make_neurons(0, np.zeros(1, int))

    def make_encoder(self, seed: int) -> Encoder:
        max_spikes = self.n_steps if self.max_spikes is None else self.max_spikes
        return Encoder(self.encoder, self.n_steps, max_spikes, seed)

    def make_neurons(self, calibrated_threshold: int, bias: np.ndarray) -> LIF:
        threshold = calibrated_threshold if self.threshold is None else self.threshold
        return LIF(threshold, bias, self.current_decay, self.voltage_decay)


@dataclass(eq=False, repr=False)
class ClassifierSettings(LayerSettings):
    """A layer's settings, and those of its readout."""

    readout_bits: int | None = None
    """2 to 8. By default, the widest that provably fit Loihi, if 4 or more do, or else Lava."""
    C: float = 0.05
    """The inverse of the readout's L2 penalty, as in logistic regression."""
    class_weight: dict[Any, float] | str | None = None
    """A weight for each label, or ``balanced``."""
    shift: int = 0
    """Also fit the readout on each image moved this many pixels up, down, left and right."""

    def check_settings(self) -> None:
        super().check_settings()
        if self.readout_bits is not None:
            check_integer("readout_bits", self.readout_bits, 2, 8)
        check_number("C", self.C, 1e-12, 1e12)
        check_integer("shift", self.shift, 0, 64)
        if isinstance(self.class_weight, dict):
            for weight in self.class_weight.values():
                check_number("A class weight", weight, 0, 1e12)
        elif self.class_weight is not None:
            check_choice("class_weight", self.class_weight, ["balanced"])
