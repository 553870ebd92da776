"""The readout's loss and its slope: the inner loop of training.

BLAS is several times slower on products as thin as these, with a handful of classes.
"""

import numpy as np

from lava_fixed.plumbing.compiling import compiled_floats
from lava_fixed.plumbing.threads import map_blocks

_BLOCK_VALUES = 1 << 21
_CACHED_VALUES = 1 << 17
"""Counts turned into floats at a time, so that they stay in the core's cache."""
_NEGLIGIBLE = 1e-6
"""A probability this near its target adds less to the slope than float32 loses."""


def cross_entropy(
    counts: np.ndarray,
    centre: np.ndarray,
    y_index: np.ndarray,
    share: np.ndarray,
    weights: np.ndarray,
    intercept: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The loss of ``(counts - centre) @ weights.T + intercept``, summed with weights ``share``.

    Its slope has a row for each class, with the intercept's last.
    """
    n_classes, n_counts = weights.shape
    weights, centre = weights.astype(np.float32), centre.astype(np.float32)
    n_rows = max(_CACHED_VALUES // n_counts, 4)

    def work(block: slice) -> tuple[float, np.ndarray]:
        loss, slope = 0.0, np.zeros((n_classes, n_counts + 1), np.float32)
        for start in range(block.start, block.stop, n_rows):
            part = slice(start, min(start + n_rows, block.stop))
            rows = counts[part].astype(np.float32, order="C")
            loss += _add_rows(rows, centre, y_index[part], share[part], weights, intercept, slope)
        return loss, slope

    total_loss, total_slope = 0.0, np.zeros((n_classes, n_counts + 1))
    for loss, slope in map_blocks(work, len(counts), max(_BLOCK_VALUES // n_counts, 256)):
        total_loss += loss
        total_slope += slope
    return total_loss, total_slope


@compiled_floats
def _add_rows(
    rows: np.ndarray,
    centre: np.ndarray,
    y_index: np.ndarray,
    share: np.ndarray,
    weights: np.ndarray,
    intercept: np.ndarray,
    slope: np.ndarray,
) -> float:
    (n_rows, n_counts), n_classes = rows.shape, len(weights)
    for row in range(n_rows):
        for count in range(n_counts):
            rows[row, count] -= centre[count]

    # Four rows by two classes at a time: eight products for six loads. The last ones repeat.
    logits = np.empty((n_rows + 3, n_classes + 1))
    for row in range(0, n_rows, 4):
        a, b = rows[row], rows[min(row + 1, n_rows - 1)]
        c, d = rows[min(row + 2, n_rows - 1)], rows[min(row + 3, n_rows - 1)]
        for label in range(0, n_classes, 2):
            u, v = weights[label], weights[min(label + 1, n_classes - 1)]
            au = bu = cu = du = av = bv = cv = dv = np.float32(0)
            for i in range(n_counts):
                au, bu = au + a[i] * u[i], bu + b[i] * u[i]
                cu, du = cu + c[i] * u[i], du + d[i] * u[i]
                av, bv = av + a[i] * v[i], bv + b[i] * v[i]
                cv, dv = cv + c[i] * v[i], dv + d[i] * v[i]
            for offset, (first, second) in enumerate(((au, av), (bu, bv), (cu, cv), (du, dv))):
                logits[row + offset, label], logits[row + offset, label + 1] = first, second

    loss, odds = 0.0, np.empty(n_classes)
    for row in range(n_rows):
        highest, total = -1e300, 0.0
        for label in range(n_classes):
            logits[row, label] += intercept[label]
            highest = max(highest, logits[row, label])
        for label in range(n_classes):
            odds[label] = np.exp(max(logits[row, label] - highest, -50.0))
            total += odds[label]
        loss += share[row] * (np.log(total) + highest - logits[row, y_index[row]])
        for label in range(n_classes):
            error = odds[label] / total - (label == y_index[row])
            if abs(error) > _NEGLIGIBLE:
                pull, into, values = np.float32(error * share[row]), slope[label], rows[row]
                for count in range(n_counts):
                    into[count] += pull * values[count]
                into[n_counts] += pull
    return loss
