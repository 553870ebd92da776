"""Values that lie outside the range that the model was trained on."""

from dataclasses import dataclass

import numpy as np

from lava_fixed.model import Model
from lava_fixed.plumbing.threads import map_blocks

_STRAY = ((0.05, 0.5), (1.0, 0.05))
"""Any fresh data passes the training range a little. A feature is on another scale when it passes
it by this many widths of the range, in this share of the samples."""
_FEWEST_VALUES = 3


@dataclass(frozen=True)
class Feature:
    index: int
    name: str | None
    clipped: float
    """The share of its values outside the training range."""
    trained: tuple[float, float]
    seen: tuple[float, float]


@dataclass(frozen=True)
class Clipping:
    values: float
    """The share of all values that was clipped."""
    samples: float
    """The share of samples with any clipped value."""
    input_range: tuple[int, int]
    """The lowest and highest 8-bit input."""
    n_stray: int
    """Features that are mostly clipped, or often far outside."""
    worst: list[Feature]
    """Up to five clipped features: the stray ones first, then by share."""


def measure_clipping(model: Model, X: np.ndarray, inputs: np.ndarray) -> Clipping:
    low, high = np.broadcast_to(model.scaler.knots[:, [0, -1]], (X.shape[1], 2)).T

    def count(block: slice) -> tuple[np.ndarray, np.ndarray, int]:
        clipped = model.scaler.clipped(X[block])
        excess = np.maximum(low - X[block], X[block] - high)
        beyond = [(excess > widths * (high - low)).sum(axis=0) for widths, _ in _STRAY]
        return clipped.sum(axis=0), np.array(beyond), int(clipped.any(axis=1).sum())

    blocks = map_blocks(count, len(X), (1 << 20) // X.shape[1] + 1)
    clipped, beyond, n_samples = (np.sum(each, axis=0) for each in zip(*blocks, strict=True))
    enough = [[max(share * len(X), _FEWEST_VALUES)] for _, share in _STRAY]
    # A feature that never varied in training is ignored, whatever its values.
    stray = (low < high) & (beyond >= enough).any(axis=0)
    names = model.feature_names
    sources = model.columns.feature_entries() if names else []
    worst = [
        Feature(
            index=int(i),
            name=names[sources[i]["column"]] if names else None,
            clipped=float(clipped[i] / len(X)),
            trained=(float(low[i]), float(high[i])),
            seen=(float(X[:, i].min()), float(X[:, i].max())),
        )
        for i in np.lexsort((-clipped, ~stray))[:5]
        if clipped[i]
    ]
    return Clipping(
        values=float(clipped.sum() / X.size),
        samples=float(n_samples / len(X)),
        input_range=(int(inputs.min()), int(inputs.max())),
        n_stray=int(stray.sum()),
        worst=worst,
    )
