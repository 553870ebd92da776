"""The fast simulator: exact, on all cores, in bounded memory."""

import math
from collections.abc import Callable

import numpy as np

from lava_fixed.bounds import layer_bounds
from lava_fixed.errors import LavaFixedError
from lava_fixed.network import Layer, Network
from lava_fixed.network.elements import FRACTION_BITS, LIF
from lava_fixed.network.encoders import Encoder, PoissonEncoder, RegularEncoder
from lava_fixed.network.interval import Interval
from lava_fixed.plumbing.lanes import WIDTH
from lava_fixed.plumbing.progress import progress
from lava_fixed.plumbing.threads import map_blocks
from lava_fixed.simulator import kernel
from lava_fixed.target import Rule, Run, Support, check_rules

SUPPORT = Support(
    "The simulator", ("regular", "poisson"), ("dense", "convolutional"), ("lif", "adder")
)
_BLOCK_WORK = 1 << 24
"""Vector lanes touched per block of samples: a millisecond or so."""
_NO_KEYS = np.empty(0, np.uint32)
_NO_VOLTAGES = np.empty((0, 0, 0, 0), np.int32)


class LayerSimulator:
    """Runs a fixed layer on uint8 inputs of shape (n_samples, n_features)."""

    def __init__(self, layer: Layer, n_threads: int | None = None) -> None:
        SUPPORT.check(layer)
        encoder, geometry, bounds = layer.encoder, layer.geometry, layer_bounds(layer)
        rules = [Rule.width("current", bounds.current, 31), Rule.width("count", bounds.counts, 32)]
        check_rules(rules, "the simulator")
        self.layer = layer
        self.n_threads = n_threads
        self.count_dtype = np.dtype(np.int32)
        """The narrowest type that holds every count."""

        self._width = -(-layer.n_filters // WIDTH) * WIDTH
        # Adders multiply a weight by a whole sample's spikes, at the weights' own width.
        widest = Interval.signed(layer.weight_bits).times(encoder.total_bounds.high)
        bias, neuron = np.zeros(0, np.int32), (0, 0, 0)
        if isinstance(lif := layer.element, LIF):
            self.count_dtype, widest = np.min_scalar_type(bounds.counts.high), bounds.drive
            bias = np.pad(lif.bias << FRACTION_BITS, (0, self._width - layer.n_filters))
            neuron = (lif.threshold << FRACTION_BITS, lif.current_decay, lif.voltage_decay)
        drive_dtype = np.int16 if widest.bits <= 16 else np.int32
        weights = kernel.aligned_zeros(geometry.n_taps, self._width, drive_dtype)
        weights[:, : layer.n_filters] = layer.weights.T
        run = math.prod(geometry.window_shape[-2:])
        self._setup = *_plan(encoder), weights, geometry.windows, run, geometry.pools, bias, neuron
        work = geometry.n_positions * (geometry.n_taps // 4 + layer.n_steps * 4) * self._width
        self._block_size = min(_BLOCK_WORK // work + 1, 1024)

    def counts(self, inputs: np.ndarray, dtype: type | np.dtype = np.int32) -> np.ndarray:
        """(n_samples, n_counts). Passing `count_dtype` saves memory."""
        counts: np.ndarray = np.empty((len(inputs), self.layer.n_counts), dtype)
        self.stream(inputs, counts.__setitem__)
        return counts

    def voltages(self, inputs: np.ndarray) -> np.ndarray:
        """int32 (n_samples, n_steps, n_neurons): each voltage as compared with the threshold."""
        layer = self.layer
        if not layer.element.spiking:
            raise LavaFixedError("Adders have no voltages or spikes, only counts.")
        layer.check_inputs(inputs)
        shape = (len(inputs), layer.n_steps, layer.geometry.n_positions, layer.n_filters)
        voltages = np.empty(shape, np.int32)

        def record(block: slice) -> None:
            padded = np.empty((len(inputs[block]), shape[2], shape[1], self._width), np.int32)
            self._run_block(inputs[block], padded)
            voltages[block] = padded[..., : layer.n_filters].swapaxes(1, 2)

        list(map_blocks(record, len(inputs), self._block_size, self.n_threads))
        return voltages.reshape(len(inputs), layer.n_steps, layer.n_neurons)

    def spikes(self, inputs: np.ndarray) -> np.ndarray:
        """bool (n_samples, n_steps, n_neurons)."""
        voltages = self.voltages(inputs)
        assert isinstance(self.layer.element, LIF)
        return voltages > self.layer.element.threshold << FRACTION_BITS

    def stream(self, inputs: np.ndarray, consume: Callable[[slice, np.ndarray], None]) -> None:
        """Call ``consume(block, counts)``, from several threads, for each block of samples."""
        self.layer.check_inputs(inputs)

        def work(block: slice) -> int:
            counts = self._run_block(inputs[block], _NO_VOLTAGES)
            consume(block, counts)
            return len(counts)

        if len(inputs) <= self._block_size:
            work(slice(0, len(inputs)))
            return
        with progress(None, "Simulating", total=len(inputs)) as bar:
            for done in map_blocks(work, len(inputs), self._block_size, self.n_threads):
                bar.update(done)

    def _run_block(self, inputs: np.ndarray, voltages: np.ndarray) -> np.ndarray:
        layer = self.layer
        # A copy is contiguous and writable, so numba compiles for one kind of array only.
        inputs = inputs.copy()
        keys = layer.encoder.keys(inputs) if isinstance(layer.encoder, PoissonEncoder) else _NO_KEYS
        counts = np.zeros((len(inputs), layer.geometry.n_pools, self._width), np.int32)
        kernel.run_layer(inputs, keys, *self._setup, counts, voltages)
        unpadded = np.ascontiguousarray(counts[..., : layer.n_filters])
        return unpadded.reshape(len(inputs), layer.n_counts)


class Simulator(LayerSimulator):
    """The target ``sim``: a whole network."""

    def __init__(self, network: Network, n_threads: int | None = None) -> None:
        super().__init__(network.layer, n_threads)
        self.network = network
        self._readout = network.readout.weights.astype(np.int32)

    def run(self, inputs: np.ndarray, *, spikes: bool = False) -> Run:
        scores = np.empty((len(inputs), self.network.n_classes), np.int64)
        scores[:] = self.network.readout.intercept
        self.stream(
            inputs, lambda block, counts: kernel.run_readout(counts, self._readout, scores[block])
        )
        return Run(scores, self.spikes(inputs) if spikes and self.layer.element.spiking else None)

    def close(self) -> None:
        """There is nothing to release."""


def _plan(encoder: Encoder) -> tuple:
    """The kernel's ``silent``, ``rates``, ``plan`` and ``parents``.

    ``plan`` is each input's group, each group's first entry, and each entry's group, row and sign:
    the group is added to that row or subtracted. Row ``n_steps`` is the early steps' parent.
    """
    n_steps, levels = encoder.n_steps, encoder.levels
    steps, silent = np.arange(n_steps), int(np.count_nonzero(levels == 0)) - 1
    if not isinstance(encoder, RegularEncoder):
        nothing = np.zeros(0, np.int64)
        return silent, levels, (nothing,) * 5, np.full(n_steps, n_steps)
    totals, first, groups = np.unique(levels, return_index=True, return_inverse=True)
    fires = np.column_stack([encoder.schedule[first], 2 * totals > n_steps]).astype(np.int64)
    parents = np.where(steps > steps[::-1], steps[::-1], n_steps)
    fires[:, :-1] -= fires[:, parents]
    group_of_entry, rows = np.nonzero(fires)
    starts = np.searchsorted(group_of_entry, np.arange(len(totals) + 1))
    plan = (groups, starts, group_of_entry.copy(), rows.copy(), fires[group_of_entry, rows])
    return silent, levels, plan, parents
