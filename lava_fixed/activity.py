"""What running a network costs in spikes and synaptic operations."""

from typing import NamedTuple

import numpy as np

from lava_fixed.network import Network
from lava_fixed.plumbing.threads import map_blocks
from lava_fixed.simulator import LayerSimulator


class Activity(NamedTuple):
    """Means per sample. One spike, graded or not, that crosses one synapse is one operation."""

    input_spikes: float
    layer_spikes: float
    """Zero for adders."""
    layer_operations: float
    readout_operations: float
    """Each adder sends one graded message."""
    neuron_updates: int

    @property
    def synaptic_operations(self) -> float:
        return self.layer_operations + self.readout_operations


def measure_activity(network: Network, inputs: np.ndarray) -> Activity:
    """The network's mean activity on uint8 ``inputs``."""
    layer, spiking = network.layer, network.layer.element.spiking
    layer.check_inputs(inputs)

    def count_input_spikes(block: slice) -> np.ndarray:
        return layer.encoder.totals(inputs[block]).sum(axis=0)

    block_size = (1 << 20) // (layer.geometry.n_features * layer.n_steps) + 1
    per_feature = sum(map_blocks(count_input_spikes, len(inputs), block_size)) / len(inputs)
    spikes: list[int] = []
    if spiking:
        LayerSimulator(layer).stream(inputs, lambda _, counts: spikes.append(int(counts.sum())))
    # A chosen neuron has a synapse only where its weight is not zero; a blind one, at every tap.
    synapses = np.count_nonzero(layer.weights | (not layer.encoder.graded), axis=0)
    layer_spikes = sum(spikes) / len(inputs)
    return Activity(
        input_spikes=float(np.sum(per_feature)),
        layer_spikes=layer_spikes,
        layer_operations=float(np.take(per_feature, layer.geometry.windows).sum(axis=0) @ synapses),
        readout_operations=(layer_spikes if spiking else layer.n_neurons) * network.n_classes,
        neuron_updates=layer.n_neurons * (layer.n_steps if spiking else 1),
    )
