"""The readout for series: ridge regression, with the penalty that does best on rows left out.

One eigendecomposition gives every row's leave-one-out error at every penalty. scikit-learn's
``RidgeClassifierCV`` does the same, but copies the counts into float64 and gives no probabilities.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from lava_fixed.fitting.readout import FloatReadout, moments, one_blas_thread

_PENALTIES = np.logspace(-3, 1, 13)
"""For each count, and each unit of a row's mean weight."""
_LEAST_SPREAD = 0.1
"""Of the median one. A count that hardly varies would get a weight too large to round well."""
_BLOCK_ROWS = 2048
_GAINS = np.geomspace(0.5, 64, 15)


class Ridge(NamedTuple):
    readout: FloatReadout
    C: float
    importance: np.ndarray
    """Of each count: its squared weights, were it scaled to a variance of 1."""
    gain: float
    """Logits per unit of the regression's output."""


def fit_ridge(
    counts: np.ndarray,
    y_index: np.ndarray,
    n_classes: int,
    weight: np.ndarray,
    C: float | None = None,
    gain: float | None = None,
) -> Ridge:
    """Regress +-1 for each class on the standardised counts, with the penalty ``|w|**2 / C``."""
    (n_rows, n_counts), share = counts.shape, weight / weight.sum()
    root = np.sqrt(share)[:, None]
    targets = np.where(y_index[:, None] == np.arange(n_classes), 1.0, -1.0)
    usual = share @ targets
    centred = (targets - usual) * root
    # Penalties and the loss are both per unit of the total weight.
    penalties = [1 / C / weight.sum()] if C else _PENALTIES * n_counts / n_rows
    judges = slice(None, None, -(-n_rows // _BLOCK_ROWS))
    with one_blas_thread():
        mean, variance = moments(counts, share)
        floor = _LEAST_SPREAD**2 * np.median(variance[variance > 0]) if variance.max() > 0 else 1.0
        spread = np.sqrt(variance.clip(0) + floor)

        def standardised(rows: slice) -> np.ndarray:
            scaled = (counts[rows] - mean.astype(np.float32)) / spread.astype(np.float32)
            return scaled.astype(np.float32, copy=False) * root[rows].astype(np.float32)

        # Either way, the weights are ``basis @ (pull / (strengths + penalty))``.
        if n_rows <= n_counts:
            rows = standardised(slice(None))
            strengths, turns = np.linalg.eigh((rows @ rows.T).astype(float))
            strengths, pull = strengths.clip(0), turns.T @ centred
            along = turns[judges] * strengths
            leverage = along * turns[judges]
        else:
            gram, cross = np.zeros((n_counts, n_counts)), np.zeros((n_counts, n_classes))
            for start in range(0, n_rows, _BLOCK_ROWS):
                rows = standardised(block := slice(start, start + _BLOCK_ROWS))
                gram += rows.T @ rows
                cross += rows.T @ centred[block]
            strengths, turns = np.linalg.eigh(gram)
            strengths, pull = strengths.clip(0), turns.T @ cross
            along = standardised(judges) @ turns
            leverage = along * along

        def left_out(penalty: float) -> np.ndarray:
            """Each judge's outputs, centred and weighted, from the fit without it."""
            shrink = 1 / (strengths + penalty)
            free = (1 - share[judges] - leverage @ shrink).clip(1e-9)
            misses = centred[judges] - along @ (pull * shrink[:, None])
            return centred[judges] - misses / free[:, None]

        def likeness(penalty: float) -> float:
            # Not the squared error, which rewards shrinking although only the scores' order counts.
            outputs = left_out(penalty)
            return float(np.vdot(outputs, centred[judges]) / (np.linalg.norm(outputs) or 1.0))

        penalty = max(penalties, key=likeness)
        weights = turns @ (pull / (strengths + penalty)[:, None])
        weights = weights.T.astype(np.float32) @ rows if n_rows <= n_counts else weights.T
        outputs = usual + left_out(penalty) / root[judges].clip(1e-30)
        gain = gain or _best_gain(outputs, y_index[judges], share[judges])
        per_count = weights / spread
        readout = FloatReadout(gain * per_count, gain * (usual - per_count @ mean))
    C = float(np.clip(1 / penalty / weight.sum(), 1e-12, 1e12))
    return Ridge(readout, C, np.square(weights).sum(axis=0), gain)


def _best_gain(outputs: np.ndarray, y_index: np.ndarray, share: np.ndarray) -> float:
    """The likeliest, with one row's worth of doubt, since no error in a few rows proves little."""
    doubt = 1 / (len(outputs) + 2)

    def likelihood(gain: float) -> float:
        logs = log_softmax(gain * outputs, axis=1)
        right = logs[np.arange(len(logs)), y_index]
        return float(share @ ((1 - doubt) * right + doubt * logs.mean(axis=1)))

    return float(max(_GAINS, key=likelihood))
