"""Series that only their time course tells apart."""

import numpy as np

from lava_fixed import FixedWeightClassifier
from lava_fixed.presets import PRESETS

NAMES = np.array(["slow", "medium", "fast"])


def hums(n_samples, n_steps=60, n_channels=2, seed=0):
    """A class is the pitch of the first channel. Phases are random, and the rest is noise."""
    rng = np.random.default_rng(seed)
    y = np.arange(n_samples) % 3
    X = 0.3 * rng.standard_normal((n_samples, n_steps, n_channels))
    X[..., 0] += np.sin(
        np.outer(0.2 * 2**y, np.arange(n_steps)) + rng.uniform(0, 7, (n_samples, 1))
    )
    return X.round(4), NAMES[y]


def shortened(X, seed=0):
    rng = np.random.default_rng(seed)
    return [series[: rng.integers(len(series) // 2, len(series) + 1)] for series in X]


def fitted(X, y, preset="series-small", **settings):
    return FixedWeightClassifier(**PRESETS[preset] | settings).fit(X, y)


def hum_log(n_takes, seed=0):
    """Hums of 150 steps, one after another, and the label of each step."""
    X, y = hums(n_takes, 150, seed=seed)
    return np.concatenate(X), y.repeat(150)
