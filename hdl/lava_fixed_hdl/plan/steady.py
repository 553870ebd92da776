"""A layer on graded inputs, as the hardware holds it: lists of weights, and a table of periods."""

from typing import NamedTuple

import numpy as np

from lava_fixed.arithmetic import decay
from lava_fixed.network import Layer
from lava_fixed.network.elements import FRACTION_BITS, LIF
from lava_fixed.network.encoders import FULL_SCALE, GradedEncoder
from lava_fixed.network.interval import Interval


class Chunks(NamedTuple):
    """The weights that are not zero, neuron after neuron. Zeros fill a neuron's last chunk."""

    slots: np.ndarray
    """(n_chunks, taps): the input that each weight is on, counted among those that are kept."""
    weights: np.ndarray
    """(n_chunks, taps)."""
    ends: np.ndarray
    """bool (n_chunks,): whether it is its neuron's last."""


class SteadyLayer:
    """A neuron's drive is the same at every step, and a spike puts it back at rest.

    So it fires at steps ``period``, ``2 * period``, ..., counted from 1. A period of 0 is silence.
    """

    def __init__(self, layer: Layer, lif: LIF) -> None:
        assert isinstance(layer.encoder, GradedEncoder)
        self.weights, self.fan_ins = layer.weights, np.count_nonzero(layer.weights, axis=1)
        self.offsets = lif.bias - layer.weights @ layer.encoder.centres.astype(np.int64)
        """Each neuron's drive and bias when every input is zero."""
        self.kept = layer.weights.any(axis=0)
        """bool (n_features,): the inputs that have a weight. Any one will do where none has."""
        self.kept[self.kept.argmax()] = True
        self.n_slots = int(self.kept.sum())
        self.drives = Interval(0, FULL_SCALE).through(layer.weights, self.offsets)
        """With the bias."""

        self.edges, steps = np.unique(_highest_silent_drives(lif, layer.n_steps), return_index=True)
        self.periods = np.append(0, steps + 1)
        """A drive that is above ``n`` of the edges has the period ``periods[n]``."""
        self.period_bits = int(self.periods.max()).bit_length()

    def neuron_chunks(self, taps: int) -> np.ndarray:
        """How many chunks each neuron takes. One with no weight still needs its turn."""
        return np.maximum(-(-self.fan_ins // taps), 1)

    def chunks(self, taps: int) -> Chunks:
        lengths = self.neuron_chunks(taps)
        ends = lengths.cumsum()
        neurons, slots = np.nonzero(self.weights[:, self.kept])
        ranks = np.arange(len(neurons)) - np.searchsorted(neurons, neurons)
        table = np.zeros((2, ends[-1] * taps), np.int64)
        table[:, (ends - lengths)[neurons] * taps + ranks] = slots, self.weights[self.weights != 0]
        slots, weights = table.reshape(2, -1, taps)
        return Chunks(slots, weights, np.isin(np.arange(ends[-1]), ends - 1))


def _highest_silent_drives(lif: LIF, n_steps: int) -> list[int]:
    """After each step, the highest drive that has not yet made a neuron fire."""
    voltages, highest = np.zeros(lif.threshold + 1, np.int64), []
    for _ in range(n_steps):
        voltages = decay(voltages, lif.voltage_decay) + (np.arange(len(voltages)) << FRACTION_BITS)
        # A higher drive never gives a lower voltage, so this cuts off only the end.
        voltages = voltages[voltages <= lif.threshold << FRACTION_BITS]
        highest.append(len(voltages) - 1)
    return highest
