"""The network's arithmetic in plain numpy: the specification that every target must equal.

`step` is all of it. The rest runs `step` through a sample.
"""

from typing import NamedTuple

import numpy as np

from lava_fixed.network import Layer
from lava_fixed.network.elements import DECAY_BITS, FRACTION_BITS, FULL_DECAY, LIF, VOLTAGE_LIMIT


class State(NamedTuple):
    """A layer's signals after a step, each int64 (n_samples, n_neurons). They start at zero."""

    drive: np.ndarray
    current: np.ndarray
    voltage: np.ndarray
    """As compared with the threshold, before the reset. For an adder, its drive so far."""
    counts: np.ndarray


class Trace(NamedTuple):
    """Every step's `State` and spikes, each (n_samples, n_steps, n_neurons)."""

    drive: np.ndarray
    current: np.ndarray
    voltage: np.ndarray
    counts: np.ndarray
    spikes: np.ndarray


def step(layer: Layer, state: State, frame: np.ndarray) -> tuple[State, np.ndarray]:
    """From a state and a frame, (n_samples, n_features), to the next state and the spikes."""
    drive = frame[:, layer.geometry.windows].astype(np.int64) @ layer.weights.T
    drive = drive.reshape(len(frame), layer.n_neurons)
    if not isinstance(lif := layer.element, LIF):
        total = state.counts + drive
        return State(drive, state.current, total, total), np.zeros(drive.shape, bool)

    threshold = lif.threshold << FRACTION_BITS
    bias = np.tile(lif.bias, layer.geometry.n_positions) << FRACTION_BITS
    current = decay(state.current, lif.current_decay) + (drive << FRACTION_BITS)
    kept = decay(np.where(state.voltage > threshold, 0, state.voltage), lif.voltage_decay)
    voltage = (kept + current + bias).clip(-VOLTAGE_LIMIT, VOLTAGE_LIMIT)
    spikes = voltage > threshold
    return State(drive, current, voltage, state.counts + spikes), spikes


def decay(state: np.ndarray, rate: int) -> np.ndarray:
    return np.sign(state) * (np.abs(state) * (FULL_DECAY - rate) >> DECAY_BITS)


def trace(layer: Layer, inputs: np.ndarray) -> Trace:
    state, steps = State(*np.zeros((4, len(inputs), layer.n_neurons), np.int64)), []
    for frame in layer.encoder.frames(inputs).swapaxes(0, 1):
        state, spikes = step(layer, state, frame)
        steps.append((*state, spikes))
    return Trace(*(np.stack(signal, axis=1) for signal in zip(*steps, strict=True)))


def counts(layer: Layer, inputs: np.ndarray) -> np.ndarray:
    """int64 (n_samples, n_counts), which `Readout.scores` turns into scores."""
    pooled = np.zeros((layer.n_counts, len(inputs)), np.int64)
    np.add.at(pooled, layer.count_of_neuron, trace(layer, inputs).counts[:, -1].T)
    return pooled.T
