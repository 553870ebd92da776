"""Geometries: which inputs each neuron sees, and which neurons share a count."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lava_fixed.errors import LavaFixedError
from lava_fixed.limits import (
    MAX_FEATURES,
    MAX_FILTERS,
    MAX_NEURONS,
    MAX_WEIGHTS,
    MAX_WINDOW_TAPS,
    SIDES,
    check_size,
)


class Geometry:
    """Windows of taps on a grid of positions. Each filter has a neuron at every position.

    Neurons are ordered (row, column, filter), and counts (pool row, pool column, filter). Pools do
    not overlap; those at the bottom and the right may be smaller.
    """

    kind: ClassVar[str]
    pool: tuple[int, int]
    """Rows and columns of positions whose counts are summed."""
    input_shape: tuple[int, ...]
    window_shape: tuple[int, ...]
    """A filter's weights, before they are flattened."""
    grid: tuple[int, int]
    """Rows and columns of positions."""

    @cached_property
    def windows(self) -> np.ndarray:
        """int32 (n_positions, n_taps): the input under each tap, at each position."""
        return np.arange(self.n_features, dtype=np.int32)[None]

    @cached_property
    def n_features(self) -> int:
        return math.prod(self.input_shape)

    @cached_property
    def n_taps(self) -> int:
        return math.prod(self.window_shape)

    @cached_property
    def n_positions(self) -> int:
        return math.prod(self.grid)

    @property
    def pooled_grid(self) -> tuple[int, int]:
        return -(-self.grid[0] // self.pool[0]), -(-self.grid[1] // self.pool[1])

    @cached_property
    def n_pools(self) -> int:
        return math.prod(self.pooled_grid)

    @cached_property
    def pools(self) -> np.ndarray:
        """int32 (n_positions,): the pool of each position."""
        rows, columns = np.indices(self.grid, dtype=np.int32)
        return (rows // self.pool[0] * self.pooled_grid[1] + columns // self.pool[1]).ravel()

    def check_filters(self, n_filters: int) -> None:
        """Refuse a layer that would be too large with so many filters."""
        check_size("features", self.n_features, MAX_FEATURES, "Use fewer columns.")
        check_size("filters", n_filters, MAX_FILTERS, "Lower n_neurons.")
        check_size("weights", n_filters * self.n_taps, MAX_WEIGHTS, "Lower n_neurons.")
        check_size("neurons", n_filters * self.n_positions, MAX_NEURONS, "Lower n_neurons.")


@dataclass(frozen=True)
class Dense(Geometry):
    """One window, which is the whole input. So each neuron has a filter and a count to itself."""

    kind = "dense"
    pool = grid = (1, 1)
    n_inputs: int

    def __post_init__(self) -> None:
        vars(self).update(input_shape=(self.n_inputs,), window_shape=(self.n_inputs,))


@dataclass(frozen=True)
class Convolution(Geometry):
    """A window that slides over an image, without padding. Filters are not flipped.

    Inputs, and a filter's weights, are ordered (row, column, channel).
    """

    kind = "convolutional"
    image_shape: tuple[int, int, int]
    """Rows, columns, channels."""
    kernel: tuple[int, int]
    stride: tuple[int, int] = (1, 1)
    pool: tuple[int, int] = (1, 1)

    def __post_init__(self) -> None:
        for name, length in (("image_shape", 3), ("kernel", 2), ("stride", 2), ("pool", 2)):
            sizes = getattr(self, name)
            if np.shape(sizes) != (length,):
                raise LavaFixedError(f"{name} must be {length} whole numbers, not {sizes}.")
            for size in sizes:
                SIDES.check(name, size)
            object.__setattr__(self, name, tuple(int(size) for size in sizes))
        sides = zip(self.image_shape, self.kernel, self.stride, strict=False)
        vars(self).update(
            input_shape=self.image_shape,
            window_shape=(*self.kernel, self.image_shape[2]),
            grid=tuple((side - size) // stride + 1 for side, size, stride in sides),
        )
        check_size("features", self.n_features, MAX_FEATURES, "Use smaller images.")
        if min(self.grid) < 1:
            raise LavaFixedError(
                f"The kernel {self.kernel} is larger than the image {self.image_shape[:2]}."
            )
        taps = self.n_positions * self.n_taps
        check_size("window taps", taps, MAX_WINDOW_TAPS, "Raise stride or lower kernel_size.")

    @cached_property
    def windows(self) -> np.ndarray:
        image = np.arange(self.n_features, dtype=np.int32).reshape(self.image_shape)
        views = sliding_window_view(image, self.window_shape)
        return np.array(views[:: self.stride[0], :: self.stride[1]]).reshape(-1, self.n_taps)
