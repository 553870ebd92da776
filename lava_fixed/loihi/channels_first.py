"""A convolutional network's weights in torch's order, which NetX and NIR share."""

import numpy as np

from lava_fixed.network import Layer, Network


def filters(layer: Layer) -> np.ndarray:
    """int8 (filter, channel, row, column) for a convolution. Dense weights stay as they are."""
    return np.moveaxis(layer.weights.reshape(-1, *layer.geometry.window_shape), -1, 1)


def readout(network: Network) -> np.ndarray:
    """int8 (n_classes, n_neurons), with the neurons in the order (filter, row, column)."""
    by_position = network.unpooled_readout.reshape(network.n_classes, -1, network.layer.n_filters)
    return by_position.swapaxes(1, 2).reshape(network.n_classes, -1)
