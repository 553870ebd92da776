"""Proven bounds on each signal, from the real weights. They hold for every possible input."""

from typing import NamedTuple

import numpy as np

from lava_fixed.network import Layer, Network
from lava_fixed.network.elements import LayerBounds
from lava_fixed.network.interval import Interval


class ReadoutBounds(NamedTuple):
    drive: Interval
    """What one class receives in one step. From adders, everything arrives at once."""
    totals: Interval
    """One sample's scores, without the intercept."""
    scores: Interval


def layer_bounds(layer: Layer) -> LayerBounds:
    """The counts are those after pooling."""
    bounds = layer.element.bounds(layer.encoder, layer.weights)
    return bounds._replace(counts=bounds.counts.times(int(np.bincount(layer.geometry.pools).max())))


def readout_bounds(network: Network) -> ReadoutBounds:
    layer, readout = network.layer, network.readout
    if layer.element.spiking:
        drive = Interval(0, 1).through(readout.weights * np.bincount(layer.count_of_neuron))
        totals = drive.times(layer.n_steps)
    else:
        drive = totals = layer.encoder.total_bounds.through(_collapsed(network))
    return ReadoutBounds(drive, totals, readout.score_bounds(totals))


def _collapsed(network: Network) -> np.ndarray:
    """Adders and their readout as the one linear map that they are, (n_classes, n_features)."""
    layer, geometry = network.layer, network.layer.geometry
    by_pool = network.readout.weights.reshape(network.n_classes, -1, layer.n_filters)
    taps, weights = geometry.windows.ravel(), layer.weights.astype(np.float64)
    rows = [np.bincount(taps, (row @ weights)[geometry.pools].ravel()) for row in by_pool]
    return np.array(rows).astype(np.int64)
