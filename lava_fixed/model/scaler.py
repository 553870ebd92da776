"""From users' numbers to 8-bit inputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.network.encoders import FULL_SCALE
from lava_fixed.plumbing.arrays import check_shape, freeze_floats, read_only
from lava_fixed.plumbing.compiling import compiled
from lava_fixed.plumbing.threads import map_blocks

LEVELS = np.arange(FULL_SCALE + 1)
_BLOCK_VALUES = 1 << 18


@dataclass(frozen=True, eq=False)
class Scaler:
    """An increasing map from each feature to 0..255: a value gets the index of its nearest knot."""

    knots: np.ndarray
    """float64 (n_features, 256), or (1, 256) when all features share them."""

    def __post_init__(self) -> None:
        freeze_floats(self, "knots", 2)
        check_shape("The scaler's knots", self.knots, (len(self.knots), len(LEVELS)))
        if (self.knots[:, 1:] < self.knots[:, :-1]).any():
            raise LavaFixedError("The scaler's knots must not decrease.")

    @cached_property
    def edges(self) -> np.ndarray:
        """(len(knots), 255): an input is the number of edges that lie below the value."""
        edges = self.knots[:, :-1] / 2 + self.knots[:, 1:] / 2
        # Nothing was learnt about a feature that never varied, so it stays silent.
        edges[self.knots[:, 0] == self.knots[:, -1]] = np.finfo(float).max
        return edges

    @cached_property
    def inputs_for_one(self) -> np.ndarray:
        """uint8 (len(knots),): the input that the value 1 gets."""
        return (self.edges < 1).sum(axis=1).astype(np.uint8)

    @cached_property
    def _byte_table(self) -> np.ndarray:
        return np.array([np.searchsorted(row, LEVELS) for row in self.edges], np.uint8)

    def transform(self, X: np.ndarray) -> np.ndarray:
        """uint8 inputs for ``X`` of shape (n_samples, n_features), or its first features."""
        inputs = np.empty(X.shape, np.uint8)

        def scale(block: slice) -> bool:
            if X.dtype == np.uint8:
                _look_up(read_only(X[block], np.uint8), self._byte_table, inputs[block])
                return True
            return _search(read_only(X[block], np.float64), self.edges, inputs[block])

        step = _BLOCK_VALUES // X.shape[1] + 1
        if not (scale(slice(None)) if len(X) <= step else all([*map_blocks(scale, len(X), step)])):
            row, column = np.argwhere(~np.isfinite(X.astype(float)))[0]
            fault = "NaN" if np.isnan(float(X[row, column])) else "infinite"
            raise LavaFixedError(
                f"Sample {row}, feature {column} is {fault}. Fill it in or remove the row."
            )
        return inputs

    def unrounded(self, X: np.ndarray) -> np.ndarray:
        """The inputs as floats from 0 to 255, before rounding."""
        knots = np.broadcast_to(self.knots, (X.shape[1], len(LEVELS)))
        columns = [
            np.interp(column, row, LEVELS) * (row[0] < row[-1])
            for column, row in zip(X.T, knots, strict=True)
        ]
        return np.stack(columns, axis=1)

    def clipped(self, X: np.ndarray) -> np.ndarray:
        """bool, like ``X``: the values outside the range seen in training."""
        return (self.knots[:, 0] > X) | (self.knots[:, -1] < X)


@compiled
def _look_up(X: np.ndarray, table: np.ndarray, inputs: np.ndarray) -> None:
    step = int(len(table) > 1)
    for sample in range(X.shape[0]):
        for feature in range(X.shape[1]):
            inputs[sample, feature] = table[np.uint32(feature * step), X[sample, feature]]


@compiled
def _search(X: np.ndarray, edges: np.ndarray, inputs: np.ndarray) -> bool:
    """Fill ``inputs`` by binary search, and say whether all of ``X`` is finite."""
    step = int(len(edges) > 1)
    finite = True
    for feature in range(X.shape[1]):
        row = edges[feature * step]
        for sample in range(X.shape[0]):
            value = X[sample, feature]
            finite &= np.isfinite(value)
            level = 0
            if value > row[0]:
                for bit in range(7, -1, -1):
                    level += (row[np.uint32(level + (1 << bit) - 1)] < value) << bit
            inputs[sample, feature] = level
    return finite
