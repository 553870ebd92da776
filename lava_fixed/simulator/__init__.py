"""The fast simulator: exact, on all cores, in bounded memory."""

from collections.abc import Callable

import numpy as np

from lava_fixed.bounds import Interval, layer_bounds
from lava_fixed.errors import LavaFixedError
from lava_fixed.network import FRACTION_BITS, Layer, Network
from lava_fixed.network.encoders import Encoder
from lava_fixed.plumbing.lanes import WIDTH
from lava_fixed.plumbing.progress import progress
from lava_fixed.plumbing.threads import map_blocks
from lava_fixed.registers import Register, check_registers
from lava_fixed.simulator import kernel
from lava_fixed.target import Run

_BLOCK_WORK = 1 << 24
"""Vector lanes touched per block of samples: a millisecond or so."""
_NO_KEYS = np.empty(0, np.uint32)
_NO_VOLTAGES = np.empty((0, 0, 0, 0), np.int32)


class LayerSimulator:
    """Runs a fixed layer on uint8 inputs of shape (n_samples, n_features)."""

    def __init__(self, layer: Layer, n_threads: int | None = None) -> None:
        bounds = layer_bounds(layer)
        registers = [
            Register("current", bounds.current, 31, "weight_bits"),
            Register("count", bounds.counts, 32, "weight_bits"),
        ]
        check_registers(registers, "the simulator")
        self.layer = layer
        self.n_threads = n_threads
        self.count_dtype = np.min_scalar_type(bounds.counts.high) if layer.lif else np.dtype("i4")
        """The narrowest type that holds every count."""

        encoder, lif, convolution = layer.encoder, layer.lif, layer.convolution
        self._width = -(-layer.n_filters // WIDTH) * WIDTH
        # Adders multiply a weight by a whole sample's spikes, at the weights' own width.
        product = Interval.signed(layer.weight_bits).times(encoder.most_spikes)
        drive_dtype = np.int16 if (bounds.drive if lif else product).bits <= 16 else np.int32
        weights = kernel.aligned_zeros(layer.weights.shape[1], self._width, drive_dtype)
        weights[:, : layer.n_filters] = layer.weights.T
        bias = np.zeros(self._width if lif else 0, np.int32)
        neuron = (0, 0, 0)
        if lif:
            bias[: layer.n_filters] = lif.bias << FRACTION_BITS
            neuron = (lif.threshold << FRACTION_BITS, lif.current_decay, lif.voltage_decay)
        run = convolution.n_taps // convolution.kernel[0] if convolution else layer.n_features
        self._setup = (*_plan(encoder), weights, layer.windows, run, layer.pools, bias, neuron)
        self._n_pools = layer.n_counts // layer.n_filters
        work = (layer.windows.size // 4 + len(layer.windows) * layer.n_steps * 4) * self._width
        self._block_size = min(_BLOCK_WORK // work + 1, 1024)

    def counts(self, inputs: np.ndarray, dtype: type | np.dtype = np.int32) -> np.ndarray:
        """(n_samples, n_counts). Passing `count_dtype` saves memory."""
        counts: np.ndarray = np.empty((len(inputs), self.layer.n_counts), dtype)
        self.stream(inputs, counts.__setitem__)
        return counts

    def voltages(self, inputs: np.ndarray) -> np.ndarray:
        """int32 (n_samples, n_steps, n_neurons): each voltage as compared with the threshold."""
        layer = self.layer
        if layer.lif is None:
            raise LavaFixedError("Adders have no voltages or spikes, only counts.")
        layer.check_inputs(inputs)
        shape = (len(inputs), layer.n_steps, len(layer.windows), layer.n_filters)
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
        assert self.layer.lif is not None
        return voltages > self.layer.lif.threshold << FRACTION_BITS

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
        keys = layer.encoder.keys(inputs) if layer.encoder.kind == "poisson" else _NO_KEYS
        counts = np.zeros((len(inputs), self._n_pools, self._width), np.int32)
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
        return Run(scores, self.spikes(inputs) if spikes and self.layer.lif else None)

    def close(self) -> None:
        """There is nothing to release."""


def _plan(encoder: Encoder) -> tuple:
    """The kernel's ``silent``, ``rates``, ``plan`` and ``parents``.

    ``plan`` is each input's group, each group's first entry, and each entry's group, row and sign:
    the group is added to that row or subtracted. Row ``n_steps`` is the early steps' parent.
    """
    n_steps = encoder.n_steps
    steps = np.arange(n_steps)
    if encoder.kind == "poisson":
        nothing = np.zeros(0, np.int64)
        return (
            _last_zero(encoder.cutoffs),
            encoder.cutoffs,
            (nothing,) * 5,
            np.full(n_steps, n_steps),
        )
    totals, first, groups = np.unique(encoder.spike_totals, return_index=True, return_inverse=True)
    fires = np.column_stack([encoder.schedule[first], 2 * totals > n_steps]).astype(np.int64)
    parents = np.where(steps > steps[::-1], steps[::-1], n_steps)
    fires[:, :-1] -= fires[:, parents]
    group_of_entry, rows = np.nonzero(fires)
    starts = np.searchsorted(group_of_entry, np.arange(len(totals) + 1))
    plan = (groups, starts, group_of_entry.copy(), rows.copy(), fires[group_of_entry, rows])
    return _last_zero(encoder.spike_totals), encoder.spike_totals, plan, parents


def _last_zero(rates: np.ndarray) -> int:
    return int(np.count_nonzero(rates == 0)) - 1
