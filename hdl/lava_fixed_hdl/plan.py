"""How a network is folded onto the hardware: its loops, its buffers and its constants."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from lava_fixed.errors import LavaFixedError, check_integer
from lava_fixed.network.geometries import Convolution
from lava_fixed_hdl.widths import Widths, tree_depth

# Registers besides the adder tree's: from the windows to the counts at most, and from end to end.
_LONGEST_PIPELINE = 26
_USUAL_PIPELINE = 20
# All of an iCE40 UP5K's block RAM, where a register more would cost a logic cell for each bit.
_COMPACT_ROM_WIDTH = 30 * 16
_COMPACT_ROM_BITS = 30 * 4096


class Parallelism(NamedTuple):
    """What is worked on in one cycle."""

    neurons: int
    """Neurons of a dense layer, or filters of a convolution."""
    taps: int
    """Inputs of each neuron. A convolution takes one column of its window, or all of it."""
    classes: int
    """Classes that the readout updates."""


class Marks(NamedTuple):
    """Items ``first``, ``first + stride``, ... of every ``length`` items."""

    first: int
    stride: int
    length: int


def ceil_divide(total: int, part: int) -> int:
    return -(-total // part)


class Plan:
    """The accelerator runs, outermost first: positions, groups of neurons, rounds, chunks of taps.

    A neuron is finished before the next begins, so none needs its state stored.
    """

    def __init__(self, widths: Widths, parallelism: Parallelism) -> None:
        network = widths.network
        layer, convolution = network.layer, network.layer.geometry
        self.network, self.widths = network, widths
        self.n_taps = layer.weights.shape[1]
        check_integer("Neurons per cycle", parallelism.neurons, 1, layer.n_filters)
        check_integer("Taps per cycle", parallelism.taps, 1, self.n_taps)
        check_integer("Classes per cycle", parallelism.classes, 1, network.n_classes)
        self.parallelism = Parallelism(*map(int, parallelism))
        self.lanes, self.taps, self.classes = self.parallelism
        if isinstance(convolution, Convolution) and self.taps not in (
            convolution.kernel[0],
            self.n_taps,
        ):
            raise LavaFixedError(
                f"Taps per cycle must be {convolution.kernel[0]} (one column of the window) or "
                f"{self.n_taps} (all of it), not {self.taps}."
            )

        self.n_groups = ceil_divide(layer.n_filters, self.lanes)
        self.n_chunks = ceil_divide(self.n_taps, self.taps)
        self.n_folds = ceil_divide(network.n_classes, self.classes)
        self.constant = self.n_groups == self.n_chunks == 1
        """Whether each weight has a place of its own in the logic, and none in memory."""
        row_bits = self.lanes * self.taps * layer.weight_bits
        rom_bits = row_bits * self.n_groups * self.n_chunks
        self.travel_cycles = int(row_bits > _COMPACT_ROM_WIDTH or rom_bits > _COMPACT_ROM_BITS)
        """A ROM that is spread over the chip takes a cycle more to reach the adders."""
        self.round_cycles = max(self.n_chunks, widths.neuron_cycles)
        self.group_cycles = self.round_cycles * widths.n_rounds

        # A group's counts are pooled a slice at a time, while the next group is worked on.
        self.slice_lanes = ceil_divide(self.lanes, self.group_cycles)
        self.n_slices = ceil_divide(self.lanes, self.slice_lanes)
        self.position_slices = self.n_groups * self.n_slices

        self.grid = convolution.grid if isinstance(convolution, Convolution) else (1, 1)
        self.pooled_grid = (
            convolution.pooled_grid if isinstance(convolution, Convolution) else (1, 1)
        )
        self.pool = convolution.pool if isinstance(convolution, Convolution) else (1, 1)
        self.n_pools = self.pooled_grid[0] * self.pooled_grid[1]
        self.n_counts = self.n_pools * self.position_slices * self.slice_lanes
        """What the readout takes for one sample, padding included."""

        if isinstance(convolution, Convolution):
            rows, columns, channels = convolution.image_shape
            height, width = convolution.kernel
            self.row_marks = Marks(height - 1, convolution.stride[0], rows)
            self.window_marks = Marks(
                width * channels - 1, convolution.stride[1] * channels, columns * channels
            )
        else:
            # The first chunk is the short one, so that the last ends with the sample.
            self.window_marks = Marks((self.n_taps - 1) % self.taps, self.taps, self.n_taps)
        self.row_words = (
            self.window_marks.length if isinstance(convolution, Convolution) else self.n_chunks
        )
        """Chunks that are stored for one row of positions."""

        in_flight_cycles = _LONGEST_PIPELINE + tree_depth(self.taps)
        self.queue_slack = (in_flight_cycles // self.group_cycles + 2) * self.n_slices
        """Slices that can still reach the queue of counts once it has stopped the windows."""
        # Pools end a row at a time. And a slice that only passes through must not stop anything.
        row_slices = (
            self.pooled_grid[1] * self.position_slices
            if isinstance(convolution, Convolution)
            else 0
        )
        self.queue_depth = self.queue_slack + max(row_slices, self.n_slices + 3)

    def by_chunk(self, per_tap: np.ndarray) -> np.ndarray:
        """(..., n_taps) as (..., n_chunks, taps), in the order in which inputs arrive."""
        outer = per_tap.shape[:-1]
        if isinstance(convolution := self.network.layer.geometry, Convolution):
            per_tap = per_tap.reshape(*outer, convolution.kernel[0], -1).swapaxes(-1, -2)
        flat = per_tap.reshape(*outer, -1)
        padding = [(0, 0)] * len(outer) + [(-self.n_taps % self.taps, 0)]
        return np.pad(flat, padding).reshape(*outer, self.n_chunks, self.taps)

    def by_group(self, per_filter: np.ndarray) -> np.ndarray:
        """(n_filters, ...) as (n_groups, lanes, ...)."""
        return _fold(per_filter, 0, self.lanes)

    def layer_weights(self) -> np.ndarray:
        """(n_groups, n_chunks, lanes, taps)."""
        weights = self.network.layer.weights.astype(np.int64)
        return self.by_group(self.by_chunk(weights)).swapaxes(1, 2)

    def readout_weights(self) -> np.ndarray:
        """(n_counts, n_folds, classes)."""
        weights = self.network.readout.weights.T.astype(np.int64)
        weights = weights.reshape(self.n_pools, self.network.layer.n_filters, -1)
        sliced = _fold(_fold(weights, 1, self.lanes), 2, self.slice_lanes)
        return _fold(sliced.reshape(self.n_counts, -1), 1, self.classes)

    @property
    def cycles(self) -> int:
        """About the cycles from the first input byte to the class. `synth` counts them exactly."""
        layer = self.network.layer
        position_cycles = self.n_groups * self.group_cycles
        rows, columns = self.grid
        readout_cycles = self.n_counts * self.n_folds
        start, row_cycles = layer.n_features, columns * position_cycles
        if isinstance(layer.geometry, Convolution):
            start = (self.row_marks.first + 1) * self.row_words
            row_cycles = max(row_cycles, self.row_marks.stride * self.row_words)
        # Counts leave a pool only with its last row, and a dense layer with each group.
        lead = (min(self.pool[0], rows) - 1) * row_cycles + self.group_cycles
        last_pools = readout_cycles // self.pooled_grid[0]
        tail = max(last_pools - columns * position_cycles, 0) + self.lanes * self.n_folds
        work = max(rows * row_cycles + min(tail, last_pools), lead + readout_cycles)
        keying = layer.n_features if self.widths.poisson else 0
        return (
            keying + start + work + _USUAL_PIPELINE + tree_depth(self.taps) + self.network.n_classes
        )

    @property
    def patience(self) -> int:
        """Cycles after which a sample that has no result will get none."""
        return 4 * (self.cycles + self.network.layer.n_features)


def candidates(widths: Widths) -> Iterator[Plan]:
    """Plans from the smallest to the largest, in steps of half or so in each direction."""
    network = widths.network
    n_filters, n_taps = network.layer.weights.shape
    convolution = network.layer.geometry
    taps = (
        {convolution.kernel[0], n_taps}
        if isinstance(convolution, Convolution)
        else _ladder(n_taps, 2)
    )
    for sizes in product(_ladder(n_filters, 1.3), sorted(taps), _ladder(network.n_classes, 2)):
        yield Plan(widths, Parallelism(*sizes))


def _ladder(total: int, ratio: float) -> list[int]:
    """Sizes that divide ``total`` into parts with little padding."""
    sizes, n_parts = {1, total}, 1
    while n_parts < total:
        n_parts = max(n_parts + 1, int(n_parts * ratio))
        sizes.add(ceil_divide(total, n_parts))
    return sorted(sizes)


def _fold(values: np.ndarray, axis: int, size: int) -> np.ndarray:
    """Split ``axis`` into parts of ``size``, with zeros after the last."""
    padding = [(0, 0)] * values.ndim
    padding[axis] = (0, -values.shape[axis] % size)
    return np.pad(values, padding).reshape(
        *values.shape[:axis], -1, size, *values.shape[axis + 1 :]
    )
