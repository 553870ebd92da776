"""Choosing a scaler's knots from the training values."""

import numpy as np

from lava_fixed.model.columns import Columns
from lava_fixed.model.scaler import LEVELS, Scaler
from lava_fixed.network.encoders import FULL_SCALE
from lava_fixed.plumbing.threads import map_blocks

_BLOCK_VALUES = 1 << 21
_TAIL_KNOTS = 5
"""Of a rank scaler: about 2% of the values."""
_STRIDE_BITS = 8
_GAP = 2
"""A value is a stray if it would stretch the range so many times by itself."""


def fit_scaler(
    X: np.ndarray, scaling: str, sample_weight: np.ndarray, columns: Columns | None = None
) -> Scaler:
    """``rank`` and ``minmax`` scale each feature by itself; ``shared`` is one range for all.

    With ``columns``, ``X`` holds their values, and the scaler is for their features.
    """
    if columns is None or columns.are_features:
        return Scaler(_knots(X, scaling, sample_weight))
    n_numbers = len(columns.numeric)
    knots = np.tile(LEVELS / FULL_SCALE, (columns.n_features, 1))
    if scaling == "shared" and n_numbers:
        knots[:n_numbers] = _knots(columns.features(X)[:, :n_numbers], scaling, sample_weight)
    elif n_numbers:
        knots[:n_numbers] = _knots(X, scaling, sample_weight)[columns.numeric]
    knots[columns.constant_marks] = 0
    return Scaler(knots)


def straightened(rank: Scaler) -> Scaler:
    """``minmax`` over the range of a ``rank`` scaler, except that far strays share the end knots.

    One code such as -9999 would otherwise squeeze all the real values into a few inputs.
    """
    lowest, low, high, highest = rank.knots[:, [0, _TAIL_KNOTS, -1 - _TAIL_KNOTS, -1]].T[..., None]
    with np.errstate(over="ignore"):
        reach = np.where(high > low, _GAP * (high - low), np.inf)
        ends = np.maximum(lowest, low - reach), np.minimum(highest, high + reach)
    knots = _between(*ends, LEVELS / FULL_SCALE)
    knots[:, :1], knots[:, -1:] = lowest, highest
    return Scaler(knots)


def fit_channel_scaler(steps: np.ndarray) -> Scaler:
    """A straight scale for each column, which a chip can apply exactly to whole numbers.

    Its knots are ``(low + stride * level) * 2**exponent``, with a whole ``low`` and ``stride``.
    """
    low, high = np.array([_range_without_strays(column) for column in steps.T], float).T[..., None]
    exact = high / FULL_SCALE - low / FULL_SCALE
    unit = np.ldexp(1.0, np.maximum(np.frexp(exact)[1] - _STRIDE_BITS, -1022))
    return Scaler((np.floor(low / unit) + np.ceil(exact / unit) * LEVELS) * unit)


def _knots(X: np.ndarray, scaling: str, sample_weight: np.ndarray) -> np.ndarray:
    """Empty cells play no part."""
    if scaling == "rank":
        blocks = map_blocks(
            lambda block: [_rank_knots(column, sample_weight) for column in X[:, block].T.copy()],
            X.shape[1],
            min(64, _BLOCK_VALUES // len(X) + 1),
        )
        return np.concatenate(list(blocks))
    low, high = (np.nan_to_num(end.reduce(X).astype(float)) for end in (np.fmin, np.fmax))
    if scaling == "shared":
        # A pixel that is stuck says nothing about the others' range.
        varying = (
            X if X.dtype == np.uint8 or (low == high).all() else X.compress(low < high, axis=1)
        )
        low, high = np.array(_range_without_strays(varying), float)[:, None]
    return _between(low[:, None], high[:, None], LEVELS / FULL_SCALE)


def _range_without_strays(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, short of a rare few that lie past a gap, such as hot pixels."""
    if values.dtype == np.uint8 or values.size < 10:
        return values.min(), values.max()
    rare = values.size // 1000 + 1
    ends = np.partition(values, (rare, values.size - 1 - rare), axis=None)
    lowest, highest = np.sort(ends[: rare + 1])[::-1], np.sort(ends[-rare - 1 :])

    def last_before_gap(outwards: np.ndarray, other_end: float) -> float:
        reach = np.abs(outwards.astype(float) / 2 - float(other_end) / 2)
        gaps = np.flatnonzero((reach[1:] / _GAP > reach[:-1]) & (reach[:-1] > 0))
        return outwards[gaps[0] if len(gaps) else -1]

    return last_before_gap(lowest, highest[0]), last_before_gap(highest, lowest[0])


def _between(low: np.ndarray, high: np.ndarray, fraction: np.ndarray) -> np.ndarray:
    # This form cannot overflow; rounding can still make it step back, or leave a constant.
    knots = (low * (1 - fraction) + high * fraction).clip(low, high)
    return np.maximum.accumulate(knots, axis=-1)


def _rank_knots(column: np.ndarray, sample_weight: np.ndarray) -> np.ndarray:
    """Knots that depend on the order of the values alone, so outliers and skew cannot move them."""
    if column.dtype == np.uint8:
        mass = np.bincount(column, sample_weight)
        values = np.flatnonzero(mass).astype(float)
        mass = mass[mass > 0]
    else:
        filled = ~np.isnan(column)
        values, index = np.unique(column[filled].astype(float), return_inverse=True)
        mass = np.bincount(index, sample_weight[filled])
    if len(values) < 2:
        return np.full(len(LEVELS), values.sum())
    # With plain quantiles, a common value such as a zero would take up most of the range.
    room = np.sqrt(mass)
    gaps = np.sqrt(room[:-1] * room[1:])
    ranks = np.concatenate([[0], gaps.cumsum()])
    place = np.interp(LEVELS / FULL_SCALE, ranks / ranks[-1], np.arange(len(values)))
    below = np.minimum(place.astype(int), len(values) - 2)
    return _between(values[below], values[below + 1], place - below)
