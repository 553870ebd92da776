"""What a network's arithmetic asks of the hardware, whatever its parallelism."""

import numpy as np

from lava_fixed.bounds import layer_bounds, readout_bounds
from lava_fixed.network import Network
from lava_fixed.network.elements import DECAY_BITS, FULL_DECAY, LIF, VOLTAGE_LIMIT
from lava_fixed.network.interval import Interval

TABLE_TAPS = 4
"""Spikes that index one table of summed weights: the inputs of a LUT4."""


def tree_depth(n_terms: int) -> int:
    return (n_terms - 1).bit_length()


def decay_terms(rate: int) -> tuple[int, list[tuple[int, int]]]:
    """``rate / 4096`` as ``sum(sign << power) >> shift``, with the fewest terms."""
    shift = DECAY_BITS
    while shift and rate % 2 == 0:
        rate, shift = rate // 2, shift - 1
    terms, power = [], 0
    while rate:
        if rate % 2:
            sign = 2 - rate % 4
            terms.append((sign, power))
            rate -= sign
        rate, power = rate // 2, power + 1
    return shift, terms


def decay_cycles(rate: int) -> int:
    return tree_depth(1 + len(decay_terms(rate)[1]))


class Widths:
    """The bounds of each signal, and the kind of encoder and neuron that they call for."""

    def __init__(self, network: Network) -> None:
        layer = network.layer
        encoder, lif = layer.encoder, layer.element if isinstance(layer.element, LIF) else None
        self.network = network
        self.layer = layer_bounds(layer)
        self.readout = readout_bounds(network)

        self.poisson = encoder.kind == "poisson"
        self.levels: np.ndarray = encoder.levels
        """What each input becomes before it is stored: its cutoff, or its number of spikes."""
        self.level_bits = int(self.levels.max()).bit_length()

        self.binary = lif is None and not self.poisson
        """Adders need only how many spikes an input makes, so they take that number bit by bit."""
        self.n_rounds = self.level_bits if self.binary else int(encoder.n_steps)
        """How often a neuron goes through its weights for one window."""
        self.neuron_counts = Interval(0, self.n_rounds) if lif else self.layer.voltage

        self.saturates = self.layer.voltage.low < -VOLTAGE_LIMIT
        self.keeps_current = lif is not None and lif.current_decay < FULL_DECAY
        self.leaky = lif is not None and bool(
            lif.voltage_decay or self.keeps_current or self.saturates
        )
        """Whether neurons need more than a whole-number sum, and so more than a cycle a step."""
        self.neuron_cycles = 1
        if lif and self.leaky:
            voltage = self.saturates + decay_cycles(int(lif.voltage_decay))
            current = decay_cycles(int(lif.current_decay)) if self.keeps_current else 0
            self.neuron_cycles += max(1, voltage, current)

        self.word_bits = 32 if self.readout.scores.bits <= 32 else 64
        """Of each score that leaves the chip."""
