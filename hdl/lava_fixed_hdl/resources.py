"""Counting what a plan is made of, part by part, without building it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lava_fixed.network.elements import FRACTION_BITS, LIF
from lava_fixed.network.geometries import Convolution
from lava_fixed_hdl.plan import Plan, ceil_divide
from lava_fixed_hdl.widths import TABLE_TAPS, decay_terms


class Family(NamedTuple):
    block_shapes: tuple[tuple[int, int], ...]
    """The widths and depths that a block RAM can have."""
    block_cost: int
    """What yosys weighs a block against: 16 bits of ROM in logic cost 1."""
    ram_bit_cost: float
    """The same for a bit of RAM in logic."""
    adder_luts: float
    """For each bit, with a share of what it takes to enter and leave a carry chain."""
    register_luts: float
    """For each flip-flop with no logic before it."""
    base_luts: int
    """The UART, the framing and the counters."""
    scale: float
    """This and ``base_luts`` are fitted, by benchmarks/fpga_estimates.py."""


_ICE40_BLOCKS = ((16, 256), (8, 512), (4, 1024), (2, 2048))
_ECP5_BLOCKS = ((36, 512), (18, 1024), (9, 2048), (4, 4096), (2, 8192), (1, 16384))
FAMILIES = {
    "ice40": Family(_ICE40_BLOCKS, 64, 1, 1.2, 0.9, base_luts=697, scale=0.97),
    "ecp5": Family(_ECP5_BLOCKS, 128, 1 / 16, 1.4, 0, base_luts=563, scale=1.00),
}


@dataclass
class Resources:
    family: Family
    adder_bits: float = 0
    gate_bits: float = 0
    """Multiplexers, masks and tables: a LUT each."""
    register_bits: float = 0
    memory_luts: float = 0
    """Small memories, and the multiplexers that join blocks."""
    memories: int = 0
    multipliers: int = 0
    readout_memories: int = 0
    weight_memories: int = 0

    @property
    def counted_luts(self) -> float:
        adders = self.adder_bits * self.family.adder_luts
        registers = self.register_bits * self.family.register_luts
        return adders + registers + self.gate_bits + self.memory_luts

    @property
    def luts(self) -> int:
        return round(self.family.base_luts + self.family.scale * self.counted_luts)

    def memory(self, width: int, depth: int, *, writable: bool) -> int:
        """Add a memory where yosys would put it, and return the blocks that it takes."""
        blocks, banks = min(
            (ceil_divide(width * ceil_divide(depth, rows), columns), ceil_divide(depth, rows))
            for columns, rows in self.family.block_shapes
        )
        bit_cost = self.family.ram_bit_cost if writable else 1 / 16
        if width * depth * bit_cost > blocks * self.family.block_cost:
            self.memories += blocks
            self.memory_luts += width * (banks - 1) * 0.7
            return blocks
        if not writable:
            self.memory_luts += min(width, 2 ** min(depth, 16)) * max(depth / 10, 1)
        elif bit_cost == 1:
            self.memory_luts += width * depth * 1.8
        else:
            self.memory_luts += (width + 2) * (ceil_divide(depth, 16) * 2.2 - 0.7)
        return 0

    def queue(self, width: int, depth: int) -> None:
        if depth == 1:
            self.register_bits += width
        else:
            self.memory(width, depth - 1, writable=True)
            self.adder_bits += 5 * depth.bit_length()

    def delay_line(self, width: int, depth: int) -> None:
        self.register_bits += width * (depth if depth < 3 else 1)
        if depth >= 3:
            self.memory(width, depth - 1, writable=True)
            self.adder_bits += 3 * depth.bit_length()

    def accumulator(self, width: int, depth: int, run: int) -> None:
        if run > 1:
            self.adder_bits += width + 2 * run.bit_length()
            self.gate_bits += width
            self.delay_line(width, depth - 1)

    def tree(self, copies: int, n_terms: int, bits: float) -> None:
        while n_terms > 1:
            self.register_bits += copies * (n_terms % 2) * bits
            bits += 1
            self.adder_bits += copies * (n_terms // 2) * bits
            n_terms -= n_terms // 2


def count_resources(plan: Plan, family: str, spare_multipliers: bool) -> Resources:
    """What the UART top of ``plan`` needs."""
    used = Resources(FAMILIES[family])
    _windows(used, plan)
    _encoder(used, plan)
    _synapses(used, plan)
    _neurons(used, plan)
    _readout(used, plan, spare_multipliers)
    return used


def _windows(used: Resources, plan: Plan) -> None:
    layer, level_bits = plan.network.layer, plan.widths.level_bits
    word_bits = plan.taps * level_bits
    used.memory(level_bits, 256, writable=False)
    if plan.widths.poisson:
        used.queue(8, layer.n_features + 1)
        used.gate_bits += 130
    if isinstance(layer.geometry, Convolution):
        height = layer.geometry.kernel[0]
        used.queue(9, layer.n_features + 1)
        if height > 1:
            used.delay_line((height - 1) * level_bits, plan.row_words)
        if plan.n_chunks == 1:
            used.queue(height * level_bits, plan.row_words + 1)
    used.register_bits += 2 * word_bits
    if plan.n_chunks > 1:
        used.memory(word_bits, 2 << (plan.row_words - 1).bit_length(), writable=True)


def _encoder(used: Resources, plan: Plan) -> None:
    widths = plan.widths
    if widths.poisson:
        used.adder_bits += plan.taps * 105
        used.gate_bits += plan.taps * 95
        used.register_bits += plan.taps * 130
    elif widths.binary:
        used.gate_bits += plan.taps * widths.level_bits * 0.7
    else:
        phase_bits = (widths.n_rounds - 1).bit_length()
        wraps_freely = widths.n_rounds.bit_count() == 1
        used.adder_bits += plan.taps * (phase_bits + 1) * (1 if wraps_freely else 2)
        used.gate_bits += plan.taps * phase_bits * (1 if wraps_freely else 2)
        used.delay_line(plan.taps * phase_bits, plan.n_chunks - 1)


def _synapses(used: Resources, plan: Plan) -> None:
    layer = plan.network.layer
    if plan.constant:
        n_tables = ceil_divide(plan.taps, TABLE_TAPS)
        span = np.abs(layer.weights, dtype=np.int16).mean() * min(plan.taps, TABLE_TAPS)
        bits = float(np.log2(span + 1)) + 0.5
        used.gate_bits += plan.lanes * plan.taps / TABLE_TAPS * bits
        used.tree(plan.lanes, n_tables, bits)
        return
    width, depth = plan.lanes * plan.taps * layer.weight_bits, plan.n_groups * plan.n_chunks
    used.weight_memories = used.memory(width, depth, writable=False)
    used.gate_bits += width
    used.register_bits += width * plan.travel_cycles
    used.tree(plan.lanes, plan.taps, layer.weight_bits)
    used.accumulator(plan.lanes * plan.widths.layer.drive.bits, 1, plan.n_chunks)


def _neurons(used: Resources, plan: Plan) -> None:
    widths, lif, lanes = plan.widths, plan.network.layer.element, plan.lanes
    bounds = widths.layer
    count_bits = widths.neuron_counts.bits - lif.spiking
    used.accumulator(lanes * count_bits, 1, widths.n_rounds)
    used.gate_bits += lanes * count_bits
    if not isinstance(lif, LIF):
        return
    voltage_bits = bounds.voltage.bits - (0 if widths.leaky else FRACTION_BITS)
    used.accumulator(lanes * voltage_bits, 1, 2)
    if lif.bias.any() and (widths.keeps_current or not plan.constant):
        bias_bits = int(np.abs(lif.bias).max()).bit_length() + 1
        used.memory(lanes * bias_bits, plan.n_groups, writable=False)
        used.adder_bits += lanes * bounds.drive.bits
        used.register_bits += lanes * bounds.drive.bits
    if widths.leaky:
        used.adder_bits += lanes * voltage_bits * (1 + 2 * widths.saturates)
        used.gate_bits += lanes * voltage_bits
        used.tree(lanes, 1 + len(decay_terms(int(lif.voltage_decay))[1]), voltage_bits + 4)
    if widths.keeps_current:
        used.accumulator(lanes * bounds.current.bits, 1, 2)
        used.tree(lanes, 1 + len(decay_terms(int(lif.current_decay))[1]), bounds.current.bits + 4)


def _readout(used: Resources, plan: Plan, spare_multipliers: bool) -> None:
    widths, network = plan.widths, plan.network
    count_bits = widths.layer.counts.bits - network.layer.element.spiking
    slice_bits = plan.slice_lanes * count_bits
    used.accumulator(slice_bits, plan.position_slices, plan.pool[1])
    used.accumulator(slice_bits, plan.position_slices * plan.pooled_grid[1], plan.pool[0])
    used.queue(slice_bits, plan.queue_depth)
    used.gate_bits += slice_bits

    bits, total_bits = network.readout.bits, plan.classes * widths.readout.totals.bits
    used.readout_memories = used.memory(
        plan.classes * bits, plan.n_counts * plan.n_folds, writable=False
    )
    used.register_bits += plan.classes * bits + 3 * count_bits
    if spare_multipliers:
        used.multipliers = plan.classes * ceil_divide(count_bits, 18)
    else:
        used.gate_bits += plan.classes * count_bits * bits * 2.7
    used.accumulator(total_bits, plan.n_folds, plan.n_counts)
    used.queue(total_bits, plan.n_folds)
    used.gate_bits += total_bits
    used.memory(widths.readout.scores.bits, network.n_classes, writable=False)
    used.adder_bits += 2 * widths.readout.scores.bits
    used.gate_bits += 4 * widths.readout.scores.bits
