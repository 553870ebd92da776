"""lava-dl's HDF5 format: the export, and the target ``netx``, which runs it in the real loader."""

import io
import json
from typing import Any

import numpy as np

from lava_fixed.loihi import channels_first, stream
from lava_fixed.loihi.cpu import check_cpu_fit
from lava_fixed.loihi.lava_dl import DESCRIPTION, require_lava_dl
from lava_fixed.loihi.runner import TIMEOUT_S, GraphTarget
from lava_fixed.loihi.runtime.worker import Job, Worker
from lava_fixed.model import Model
from lava_fixed.network import Layer, Network
from lava_fixed.network.elements import LIF
from lava_fixed.network.geometries import Convolution
from lava_fixed.plumbing.files import PathLike, write_bytes
from lava_fixed.target import Run


class NetxTarget(GraphTarget):
    """Writes the network as a NetX file, and runs what lava-dl's loader makes of that file."""

    def __init__(self, network: Network, timeout_s: float = TIMEOUT_S) -> None:
        require_lava_dl()
        check_cpu_fit(network, "NetX")
        super().__init__(network, 1, timeout_s)
        self._start(spikes=network.layer.element.spiking)

    def run(self, inputs: np.ndarray, *, spikes: bool = False) -> Run:
        scores, trains = super().run(inputs, spikes=spikes)
        if trains is not None:
            trains = _swap_axes(trains, self.network.layer.geometry.grid[::-1])
        return Run(scores, trains)

    def _frames(self, inputs: np.ndarray) -> np.ndarray:
        layer = self.network.layer
        frames = super()._frames(inputs)
        if not layer.element.spiking:
            # Each batch ends in blank samples, so the next starts from zero.
            frames = np.diff(frames, axis=0, prepend=np.int16(0))
        return _swap_axes(frames, (*layer.geometry.input_shape, 1))

    def _launch(self, spikes: bool) -> Worker:
        return _load(self.network, _contents(self.network, {}), spikes, self.timeout_s)


def export_netx(model: Model, path: PathLike) -> None:
    """Write the NetX file, but only once lava-dl's loader is seen to load it unchanged."""
    require_lava_dl()
    check_cpu_fit(model.network, "NetX")
    contents = _contents(model.network, model.describe())
    _load(model.network, contents, False, TIMEOUT_S).close()
    write_bytes(path, contents)


def _load(network: Network, contents: bytes, spikes: bool, timeout_s: float) -> Worker:
    return Worker(Job("from_netx", (network, contents), spikes), timeout_s)


def _contents(network: Network, description: dict[str, Any]) -> bytes:
    """The file, made in memory: h5py crashes the interpreter when a disk is full."""
    import h5py

    def store(group: h5py.Group, entries: dict[str, Any]) -> None:
        for name, value in entries.items():
            if isinstance(value, dict):
                store(group.create_group(name), value)
            else:
                group[name] = value

    with h5py.File(contents := io.BytesIO(), "w") as file:
        store(file, {"layer": {str(i): entry for i, entry in enumerate(_layers(network))}})
        file[DESCRIPTION] = json.dumps(description | {"netx": _usage(network.layer)})
    return contents.getvalue()


def _layers(network: Network) -> list[dict[str, Any]]:
    """NetX keeps torch's order: channels, then rows, then columns."""
    layer = network.layer
    sigma = {"type": "SDNN", "sigma_output": True}
    # Plain 8-bit weights are safe: the loader shifts them up until they are even, and sums back.
    weights = channels_first.filters(layer)
    readout = channels_first.readout(network)
    fixed: dict[str, Any] = {"neuron": sigma}
    if isinstance(lif := layer.element, LIF):
        weights = 2 * weights.astype(np.int16)
        fixed["bias"] = 2 * lif.bias
        fixed["neuron"] = {
            "type": "CUBA",
            "iDecay": lif.current_decay,
            "vDecay": lif.voltage_decay,
            "vThMant": 2 * lif.threshold,
        }
    last = {"type": "dense", "shape": [network.n_classes], "weight": readout, "neuron": sigma}
    if not isinstance(convolution := layer.geometry, Convolution):
        return [fixed | {"type": "dense", "shape": [layer.n_filters], "weight": weights}, last]

    rows, columns, channels = convolution.image_shape
    fixed |= {
        "type": "conv",
        "shape": [layer.n_filters, *convolution.grid],
        "weight": weights,
        "stride": convolution.stride,
        "padding": (0, 0),
        "dilation": (1, 1),
        "groups": 1,
    }
    return [{"type": "input", "shape": [channels, rows, columns]}, fixed, {"type": "flatten"}, last]


def _usage(layer: Layer) -> dict[str, Any]:
    period = stream.period(layer)
    if layer.element.spiking:
        arguments = {"reset_interval": stream.reset_interval(layer), "reset_offset": 1}
        frame = "the inputs' spikes in one step"
        if layer.encoder.graded:
            arguments["input_message_bits"] = 16
    else:
        arguments = {"input_message_bits": 16}
        frame = "each input's spike count, less its count in the sample before"
    order = "(tap,)" if layer.encoder.kind == "delayed" else "(feature,)"
    if isinstance(layer.geometry, Convolution):
        order = "(column, row, channel)"
    return {
        "loader_arguments": arguments,
        "frames_per_sample": period,
        "input": f"At each step send one frame, indexed {order}: {frame}.",
        "output": "Running class totals, which wrap. Counting steps and samples from 0, the scores "
        f"of sample n are out[(n + 1) * {period} + 1] - out[n * {period} + 1] + intercept.",
    }


def _swap_axes(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Transpose the images of this ``shape`` that are flattened along the last axis."""
    images = values.reshape(-1, *shape[:2], values.shape[-1] // (shape[0] * shape[1]))
    return images.swapaxes(1, 2).reshape(values.shape)
