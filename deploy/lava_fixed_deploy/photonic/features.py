"""Beyond the paper: MNIST from the first layer's spikes, with a linear readout."""

from dataclasses import dataclass

import numpy as np

from lava_fixed.fitting.readout import fit_logistic
from lava_fixed_deploy.data import Data
from photonic_sim import PRESETS, Pscnn, Settings


@dataclass(frozen=True)
class Features:
    """Accuracies on the test images."""

    n_training_images: int
    n_test_images: int
    learnt: float
    """In event mode, as is ``random``."""
    random: float
    pixels: float
    n_confirmed: int
    event_on_those: float
    equations_on_those: float
    agreement: float


def compare_features(training: Data, test: Data, settings: Settings, n_confirmed: int) -> Features:
    """STDP's features, random ones and raw pixels. The first test images run in both modes."""
    assert training.y is not None and test.y is not None
    settings = settings.changed(PRESETS["mnist"], settings.unusual())
    learnt, random = (
        Pscnn(settings, n_frozen_layers=n_frozen).fit(training.X, training.y, mode="event")
        for n_frozen in (0, 1)
    )
    event = learnt.predict(test.X, mode="event").labels
    exact = learnt.predict(test.X[:n_confirmed]).labels
    classes, y_index = np.unique(training.y, return_inverse=True)
    flat, flat_test = (data.X.reshape(len(data), -1) for data in (training, test))
    readout = fit_logistic(flat, y_index, len(classes), C=settings.learning.readout_c)
    return Features(
        len(training),
        len(test),
        float(np.mean(event == test.y)),
        1 - random.predict(test.X, mode="event").error(test.y),
        float(np.mean(classes[readout.logits(flat_test).argmax(axis=1)] == test.y)),
        len(exact),
        float(np.mean((event == test.y)[:n_confirmed])),
        float(np.mean(exact == test.y[:n_confirmed])),
        float(np.mean(exact == event[:n_confirmed])),
    )
