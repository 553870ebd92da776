"""Which slot holds what, for each layer of a PSCNN, and so how long each delay line must be."""

from typing import NamedTuple

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.limits import MAX_WEIGHTS, check_size
from photonic_sim.settings import Architecture

N_CONTRAST_LASERS = 10
MAX_PIXELS = 1 << 16


class LayerPlan(NamedTuple):
    n_lasers: int
    n_channels: int
    """Lasers in the layer before."""
    delays: np.ndarray
    """(rows, columns) of a window: the slots by which each of its places is delayed."""
    slots: np.ndarray
    """(rows, columns) of the windows: the slot in which each comes together."""

    @property
    def n_inputs(self) -> int:
        return self.delays.size * self.n_channels


def plan_layers(architecture: Architecture, image_shape: tuple[int, ...]) -> list[LayerPlan]:
    """The weighted layers, for images of ``image_shape`` once they are shrunk."""
    shape = np.array(image_shape) // architecture.shrink
    check_size("pixels", int(shape.prod()), MAX_PIXELS, "Raise shrink.")
    # The ganglion laser answers one slot after each pixel, since its inputs are retimed.
    source = np.arange(shape.prod()).reshape(shape) + 1
    size, stride = np.full(2, architecture.kernel_size), np.full(2, architecture.stride)
    widths: tuple[int, ...] = (*architecture.n_lasers, architecture.n_outputs)
    if architecture.readout == "linear":
        widths = widths[:1]
    grids = [*zip(architecture.grid_rows, architecture.grid_columns, strict=True), (1, 1)]
    plans: list[LayerPlan] = []
    for depth, n_lasers in enumerate(widths):
        if depth:
            source, grid = plans[-1].slots + 1, np.array(grids[depth - 1])
            # The first layer's windows stop short of the border, but the grid cuts the whole image.
            stride = (shape // stride if depth == 1 else np.array(source.shape)) // grid
            size = source.shape - (grid - 1) * stride
        if (size > source.shape).any() or min(*size, *stride) < 1:
            raise LavaFixedError(
                f"Images of {shape[0]} x {shape[1]} pixels are too small for layer {depth + 1}. "
                "Lower shrink, kernel_size, grid_rows or grid_columns."
            )
        slots = source[size[0] - 1 :: stride[0], size[1] - 1 :: stride[1]]
        delays = slots[0, 0] - source[: size[0], : size[1]]
        plans.append(LayerPlan(n_lasers, plans[-1].n_lasers if plans else 1, delays, slots))
        check_size("weights", plans[-1].n_inputs * n_lasers, MAX_WEIGHTS, "Lower n_lasers.")
    return plans


def count_lasers(plans: list[LayerPlan], n_pixels: int, n_at_once: int = 1) -> int:
    """The lasers that scan ``n_at_once`` pixels in each slot. With all, none is multiplexed."""
    copies = [-(-plan.slots.size * n_at_once // n_pixels) for plan in plans]
    weighted = sum(n * plan.n_lasers for n, plan in zip(copies, plans, strict=True))
    return N_CONTRAST_LASERS * n_at_once + weighted
