"""The runner streams any batch, never hangs, and leaves nothing behind."""

import gc
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest

from lava_fixed.errors import LavaFixedError
from lava_fixed.loihi import runner
from lava_fixed.loihi.runner import LavaTarget
from lava_fixed.network.elements import LIF
from lava_fixed.network.geometries import Convolution
from tests.loihi.cases import network_of, rows
from tests.loihi.checks import ROOT, assert_exact, python
from tests.networks import random_inputs, random_network

NETWORK = random_network(1, element="lif", convolutional=False, n_steps=7, n_filters=13)
INPUTS = random_inputs(NETWORK, 40)


class Footprint:
    """A running graph's processes, and the files that they map from shared memory."""

    def __init__(self, pid):
        self.worker = psutil.Process(pid)
        self.actors = self.worker.children(recursive=True)
        assert len(self.actors) >= 6
        self.processes = [self.worker, *self.actors]
        paths = {found.path for process in self.processes for found in process.memory_maps()}
        self.shared = [Path(path) for path in paths if path.startswith("/dev/shm")]

    @classmethod
    def of(cls, target):
        target.run(INPUTS[:1])
        return cls(target._worker._process.pid)

    def assert_gone(self):
        # A killed orphan stays a zombie until init reaps it, which in a container may be never.
        deadline = time.monotonic() + 60
        while left := [process for process in self.processes if is_running(process)]:
            assert time.monotonic() < deadline, left
            time.sleep(0.05)
        assert not any(path.exists() for path in self.shared)


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_any_batches_through_one_graph(monkeypatch):
    with LavaTarget(NETWORK, copies=3) as target:
        assert_exact(target, INPUTS[:2], spikes=False)
        without_spikes = Footprint.of(target)
        for size in (1, 3, 4):
            assert_exact(target, INPUTS[size : 2 * size])
        without_spikes.assert_gone()
        footprint = Footprint.of(target)
        monkeypatch.setattr(runner, "_BATCH_VALUES", 1)
        assert_exact(target, INPUTS)
        with ThreadPoolExecutor(3) as threads:
            list(threads.map(assert_exact, [target] * 3, np.split(INPUTS, [9, 20])))
        assert target.run(INPUTS[:0], spikes=True).scores.shape == (0, NETWORK.n_classes)
        assert all(map(is_running, footprint.processes))
    assert not any(process.is_running() for process in footprint.processes)
    footprint.assert_gone()


def test_each_failure_gives_a_message_and_the_next_run_works():
    target = LavaTarget(NETWORK)
    footprint = Footprint.of(target)
    footprint.actors[2].kill()
    with pytest.raises(LavaFixedError, match=r"^A process of Lava's ended: .* killed by signal 9"):
        target.run(INPUTS)
    footprint.assert_gone()

    footprint = Footprint.of(target)
    footprint.worker.kill()
    with pytest.raises(LavaFixedError, match=r"^Lava ended unexpectedly: .* killed by signal 9"):
        target.run(INPUTS)
    footprint.assert_gone()

    footprint = Footprint.of(target)
    footprint.actors[2].suspend()
    patience, target.timeout_s = target.timeout_s, 0.5
    with pytest.raises(LavaFixedError, match=r"^Lava made no progress for 0\.5 s, so it was stop"):
        target.run(INPUTS)
    footprint.assert_gone()

    target.timeout_s = patience
    assert_exact(target, INPUTS, spikes=False)
    footprint = Footprint.of(target)
    del target
    gc.collect()
    footprint.assert_gone()


LONG_RUN = """
import signal, sys
from lava_fixed.loihi.runner import LavaTarget
from tests.networks import random_inputs, random_network

signal.signal(signal.SIGINT, signal.default_int_handler)
network = random_network(1, element="lif", convolutional=False, n_steps=33)
inputs = random_inputs(network, 20_000)
target = LavaTarget(network, copies=1)
target.run(inputs[:1])
try:
    print(target._worker._process.pid, flush=True)
    target.run(inputs)
except KeyboardInterrupt:
    sys.stdin.read()  # As in a notebook, the interpreter lives on.
"""


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_an_interrupted_caller(ending):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-c", LONG_RUN]
    with subprocess.Popen(command, cwd=ROOT, start_new_session=True, **pipes) as caller:
        try:
            footprint = Footprint(int(caller.stdout.readline()))
            idle = footprint.actors[2].cpu_times().user
            while footprint.actors[2].cpu_times().user == idle:
                time.sleep(0.02)
            os.killpg(caller.pid, ending)  # A terminal signals the whole group.
            footprint.assert_gone()
            assert caller.communicate() == (b"", b"")
            assert caller.returncode == (0 if ending == signal.SIGINT else -ending)
        finally:
            caller.kill()


def test_after_joblib_in_a_notebook(tmp_path):
    """A notebook has no main file, an event loop, and streams that are not files."""
    (tmp_path / "scipy.py").write_text("raise ImportError('from the current folder')")
    cell = """
import sys
sys.path.remove("")
import asyncio, contextlib, io, joblib
from lava_fixed.loihi.runner import LavaTarget
from tests.loihi.checks import assert_exact
from tests.networks import random_inputs, random_network

assert joblib.Parallel(2)(joblib.delayed(abs)(n) for n in (-1, -2)) == [1, 2]

async def cell():
    network = random_network(1, convolutional=False)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        await asyncio.to_thread(assert_exact, LavaTarget(network), random_inputs(network, 5))

asyncio.run(cell())
print("lava" in sys.modules)
"""
    assert python("-", input=cell, cwd=tmp_path) == "False\n"


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (
            network_of(rows(512, -128), LIF(0, np.zeros(1, int))),
            "The current can need 25 bits, and Lava has 24. Lower weight_bits and train again.",
        ),
        (
            network_of(rows(25, 127), None, [[1], [0]], 4096, Convolution((5, 5, 1), (5, 5))),
            "The layer's accumulator can need 25 bits, and Lava has 24. Lower weight_bits and "
            "train again.",
        ),
        (
            network_of(rows(128, 1), None, convolution=Convolution((1, 130, 1), (1, 128))),
            "Lava takes a kernel_size and a stride of at most 127. Lower them and train again.",
        ),
    ],
)
def test_what_would_wrap_is_refused(network, message):
    with pytest.raises(LavaFixedError) as refusal:
        LavaTarget(network)
    assert str(refusal.value) == message


def test_bad_arguments_are_refused_before_lava_starts():
    with pytest.raises(LavaFixedError, match="copies must be a whole number from 1 to 64, not 0"):
        LavaTarget(NETWORK, copies=0)
    with pytest.raises(LavaFixedError, match="takes uint8 inputs"):
        LavaTarget(NETWORK).run(INPUTS.astype(float))
