"""What the tests of Lava's targets share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from sklearn import datasets

from lava_fixed import FixedWeightClassifier, arithmetic

ROOT = Path(__file__).parents[2]
TABLES = {
    "iris": datasets.load_iris,
    "breast-cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
}


def assert_exact(target, inputs, spikes=True):
    """The target's scores and spikes are those of the specification."""
    layer, readout = target.network.layer, target.network.readout
    run = target.run(inputs, spikes=spikes)
    if spikes and layer.element.spiking:
        np.testing.assert_array_equal(run.spikes, arithmetic.trace(layer, inputs).spikes)
    else:
        assert run.spikes is None
    np.testing.assert_array_equal(run.scores, readout.scores(arithmetic.counts(layer, inputs)))
    assert run.scores.dtype == np.int64


def assert_equals_simulator_on_table(kind, name):
    X, y = TABLES[name](return_X_y=True)
    model = FixedWeightClassifier(random_state=0).fit(X, y).model_
    with kind(model.network) as target:
        run = target.run(model.inputs(X), spikes=True)
    expected = model.simulator.run(model.inputs(X), spikes=True)
    assert np.array_equal(run.spikes, expected.spikes)
    np.testing.assert_array_equal(run.scores, expected.scores)


def python(*arguments, cwd=ROOT, **options):
    """Run a fresh interpreter, since Lava itself must stay out of pytest's, and give its output.

    It must end well, without a warning or an ignored exception.
    """
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=600, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Warning" not in done.stderr and "Traceback" not in done.stderr, done.stderr
    return done.stdout
