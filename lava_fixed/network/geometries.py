"""The geometry of a convolutional layer."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lava_fixed.errors import LavaFixedError, check_integer
from lava_fixed.limits import MAX_FEATURES, MAX_WINDOW_TAPS, check_size


@dataclass(frozen=True)
class Convolution:
    """A window that slides over an image, without padding, and the pools that sum its counts.

    Everything is flattened in C order with the channel or filter last: inputs as (row, column,
    channel), a filter's weights as (window row, window column, channel), neurons as (row, column,
    filter) and counts as (pool row, pool column, filter). Filters are not flipped. Pools do not
    overlap; those at the bottom and the right may be smaller.
    """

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
                check_integer(name, size, 1, MAX_FEATURES)
            object.__setattr__(self, name, tuple(int(size) for size in sizes))
        check_size("features", self.n_features, MAX_FEATURES, "Use smaller images.")
        if min(self.grid) < 1:
            raise LavaFixedError(
                f"The kernel {self.kernel} is larger than the image {self.image_shape[:2]}."
            )
        taps = math.prod(self.grid) * self.n_taps
        check_size("window taps", taps, MAX_WINDOW_TAPS, "Raise stride or lower kernel_size.")

    @property
    def n_features(self) -> int:
        return math.prod(self.image_shape)

    @property
    def n_taps(self) -> int:
        """Inputs in one window."""
        return math.prod(self.kernel) * self.image_shape[2]

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of window positions."""
        rows, columns = (
            (self.image_shape[axis] - self.kernel[axis]) // self.stride[axis] + 1 for axis in (0, 1)
        )
        return rows, columns

    @property
    def pooled_grid(self) -> tuple[int, int]:
        return -(-self.grid[0] // self.pool[0]), -(-self.grid[1] // self.pool[1])

    def windows(self) -> np.ndarray:
        """int32 (n_positions, n_taps): the input under each tap, at each position."""
        image = np.arange(self.n_features, dtype=np.int32).reshape(self.image_shape)
        views = sliding_window_view(image, (*self.kernel, self.image_shape[2]))
        return np.array(views[:: self.stride[0], :: self.stride[1]]).reshape(-1, self.n_taps)

    def pools(self) -> np.ndarray:
        """int32 (n_positions,): the pool of each position."""
        rows, columns = np.indices(self.grid, dtype=np.int32)
        return (rows // self.pool[0] * self.pooled_grid[1] + columns // self.pool[1]).ravel()
