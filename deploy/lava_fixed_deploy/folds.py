"""Holding samples out, so that no sample is tested by a model that was fitted on a copy of it.

scikit-learn's splitters refuse, or warn of, a class with fewer samples than there are folds.
"""

import numpy as np

N_FOLDS = 5
_CHANCE_COPIES = 0.1
"""With this many to a row expected by chance, a row that recurs is a new sample and no copy."""


def splits(
    X: np.ndarray, y: np.ndarray, n_folds: int = N_FOLDS, seed: int = 0
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The training and the test rows of each fold that holds a sample."""
    folds = assign_folds(X, y, n_folds, seed)
    return [(np.flatnonzero(folds != k), np.flatnonzero(folds == k)) for k in np.unique(folds)]


def assign_folds(X: np.ndarray, y: np.ndarray, n_folds: int = N_FOLDS, seed: int = 0) -> np.ndarray:
    """Each sample's fold. Every class is dealt out evenly, and copies of a row stay together."""
    first = first_copies(X)
    shuffled = np.random.RandomState(seed).permutation(np.unique(first))
    folds = np.empty(len(X), int)
    folds[_by_class(shuffled, y)] = np.arange(len(shuffled)) % n_folds
    return folds[first]


def first_copies(X: np.ndarray) -> np.ndarray:
    """For each sample, the first one that it is a copy of, which is usually itself."""
    rows = X.reshape(len(X), -1)
    hashes = np.fromiter((hash(row.tobytes()) for row in rows), np.int64, len(rows))
    _, first, index = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) == len(rows) or _recur_by_chance(rows):
        return np.arange(len(rows))
    return first[index]


def thinned(rows: np.ndarray, y: np.ndarray, limit: int | None) -> np.ndarray:
    """At most ``limit`` of ``rows``, in which each class keeps its share."""
    if limit is None or len(rows) <= limit:
        return rows
    return _by_class(rows, y)[np.linspace(0, len(rows) - 1, limit).astype(int)]


def _by_class(rows: np.ndarray, y: np.ndarray) -> np.ndarray:
    return rows[np.argsort(y[rows], kind="stable")]


def _recur_by_chance(rows: np.ndarray) -> bool:
    """Whether the columns take so few values that independent ones would repeat rows too."""
    expected = float(len(rows))
    for column in rows.T:
        expected *= np.sum((np.unique(column, return_counts=True)[1] / len(rows)) ** 2)
        if expected < _CHANCE_COPIES:
            return False
    return True
