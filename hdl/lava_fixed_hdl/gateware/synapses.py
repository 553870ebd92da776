"""From a chunk of spikes to the sum of their weights, for each neuron of a group."""

from typing import Any

import numpy as np
from amaranth.hdl import Module, Mux, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from lava_fixed.network.interval import Interval
from lava_fixed_hdl.gateware.blocks import (
    Counter,
    Term,
    bounds_of,
    delay,
    delay_flag,
    look_up,
    register,
    shape_of,
    sum_tree,
    unstoppable,
)
from lava_fixed_hdl.widths import TABLE_TAPS, tree_depth


class ConstantSynapses(wiring.Component):
    """For ``weights`` (lanes, taps) that never change, plus an offset for each lane.

    Four spikes index a table of their summed weights, at one LUT for each bit.
    """

    def __init__(self, weights: np.ndarray, offsets: np.ndarray) -> None:
        self.weights, self.offsets = weights, offsets
        lanes, taps = weights.shape
        low, high = (offsets + part.sum(axis=1) for part in (weights.clip(max=0), weights.clip(0)))
        self.bounds = Interval(int(low.min()), int(high.max()))
        drive = unstoppable(shape_of(self.bounds), lanes)
        super().__init__({"i": In(unstoppable(1, taps)), "o": Out(drive)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        starts = range(0, self.weights.shape[1], TABLE_TAPS)
        tables = [_subset_sums(self.weights[:, start : start + TABLE_TAPS]) for start in starts]
        # Tables that start at zero need no sign. The last one makes up for them all.
        floors = [table.min(axis=0) for table in tables]
        tables = [table - floor for table, floor in zip(tables, floors, strict=True)]
        tables[-1] += sum(floors) + self.offsets

        terms = []
        for start, table in zip(starts, tables, strict=True):
            bounds = [bounds_of(column) for column in table.T]
            spikes = self.i.payload.as_value()[start : start + TABLE_TAPS]
            sums = look_up(m, table, [shape_of(b) for b in bounds], spikes, f"from_tap{start}")
            terms.append([Term(*pair) for pair in zip(sums, bounds, strict=True)])
        for lane, lane_terms in enumerate(zip(*terms, strict=True)):
            m.d.comb += self.o.payload[lane].eq(sum_tree(m, lane_terms, f"lane{lane}"))
        m.d.comb += self.o.valid.eq(
            delay_flag(m, self.i.valid, 1 + tree_depth(len(tables)), "valid")
        )
        return m


def _subset_sums(weights: np.ndarray) -> np.ndarray:
    """(2**taps, lanes): the sum of the weights that each pattern of spikes picks."""
    taps = weights.shape[1]
    return (np.arange(1 << taps)[:, None] >> np.arange(taps) & 1) @ weights.T


class StoredSynapses(wiring.Component):
    """For ``weights`` (n_groups, n_chunks, lanes, taps) in a ROM, each group ``n_rounds`` times."""

    def __init__(
        self, weights: np.ndarray, weight_bits: int, n_rounds: int, travel_cycles: int = 0
    ) -> None:
        self.weights, self.weight_bits, self.n_rounds = weights, weight_bits, n_rounds
        self.travel_cycles = travel_cycles
        lanes, taps = weights.shape[2:]
        low, high = weights.clip(max=0).sum(axis=3), weights.clip(0).sum(axis=3)
        self.bounds = Interval(int(low.min()), int(high.max()))
        drive = unstoppable(shape_of(self.bounds), lanes)
        super().__init__({"i": In(unstoppable(1, taps)), "o": Out(drive)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        n_groups, n_chunks, lanes, taps = self.weights.shape
        chunk = Counter(m, n_chunks, self.i.valid, "chunk")
        round_ = Counter(m, self.n_rounds, chunk.wraps, "round")
        group = Counter(m, n_groups, round_.wraps, "group", stride=n_chunks)
        row = register(range(n_groups * n_chunks), "row")
        m.d.sync += row.eq(group.value + chunk.value)

        shape = signed(self.weight_bits)
        table = self.weights.reshape(n_groups * n_chunks, -1)
        weights = look_up(m, table, [shape] * (lanes * taps), row, "weights")
        weights = [delay(m, w, self.travel_cycles, f"weight{n}") for n, w in enumerate(weights)]
        spikes = delay(m, self.i.payload, 2 + self.travel_cycles, "spikes")
        for lane in range(lanes):
            terms = []
            for tap in range(taps):
                term = register(shape, f"lane{lane}_tap{tap}")
                m.d.sync += term.eq(Mux(spikes[tap], weights[lane * taps + tap], 0))
                terms.append(Term(term, Interval.signed(self.weight_bits)))
            m.d.comb += self.o.payload[lane].eq(sum_tree(m, terms, f"lane{lane}"))
        cycles = 3 + self.travel_cycles + tree_depth(taps)
        m.d.comb += self.o.valid.eq(delay_flag(m, self.i.valid, cycles, "valid"))
        return m
