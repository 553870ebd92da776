import hashlib
import math

import numpy as np
import pytest

from lava_fixed import FixedWeightLayer
from lava_fixed.fitting.weights import ONE, logistic_orbit
from lava_fixed.presets import PRESETS


@pytest.mark.parametrize(("r", "a", "b"), [(1.885, 0.3, 5.9), (2, -1, 0.3), (1.5, 0.9, 2)])
def test_the_orbit_follows_the_papers_equation(r, a, b):
    orbit = logistic_orbit(250, 784, r, a, b) / ONE
    start = [a * math.sin(i / 784 * math.pi / b) for i in range(1, 785)]
    assert np.abs(orbit[0] - start).max() < 1e-9
    assert np.abs(orbit[1:] - (1 - r * orbit[:-1] ** 2)).max() < 1e-8
    assert np.abs(orbit).max() <= 1


def test_orbits_do_not_merge():
    assert len(set(logistic_orbit(250, 784)[-1])) == 784


@pytest.mark.parametrize(
    ("settings", "digest"),
    [
        ({"weight_bits": 7}, "da62b03b4f7f2f4d"),
        ({"weight_bits": 7, "weights": "uniform"}, "a2c5b5458e215488"),
        ({"weight_bits": 4, "kernel_size": 7, "n_neurons": 32}, "8ee4c9b13e0be071"),
    ],
)
def test_weights_are_the_same_on_every_machine(settings, digest):
    layer = FixedWeightLayer(brightness=False, **settings).fit(np.eye(784)[:5]).layer_
    assert hashlib.sha256(layer.weights.tobytes()).hexdigest()[:16] == digest


def test_contrast_filters_are_blind_to_flat_grey():
    images = np.random.default_rng(0).random((9, 20, 20, 3))
    settings = {k: v for k, v in PRESETS["image"].items() if k != "C"}
    layer = FixedWeightLayer(brightness=False, **settings).fit(images)
    assert layer.transform(images).any()
    assert not layer.transform(np.full((1, 20, 20, 3), 0.6)).any()
