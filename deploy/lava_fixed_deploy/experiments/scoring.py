"""Scoring predictions."""

import numpy as np


def metrics(true: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Of class indices. scikit-learn's own metrics take longer than a small fit."""
    size = max(true.max(), predicted.max()) + 1
    hits = np.bincount(true[true == predicted], minlength=size)
    members = np.bincount(true, minlength=size)
    mentions = members + np.bincount(predicted, minlength=size)
    f1 = 2 * hits[mentions > 0] / mentions[mentions > 0]
    return {
        "accuracy": float(hits.sum() / len(true)),
        "balanced_accuracy": float(np.mean(hits[members > 0] / members[members > 0])),
        "f1_macro": float(f1.mean()),
    }
