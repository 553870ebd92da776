"""From the unquantized network to the deployed one, rounding one more thing at each stage."""

from collections.abc import Callable

import numpy as np

from lava_fixed.model import Model
from lava_fixed.model.records import Origin
from lava_fixed.network import Layer
from lava_fixed.network.encoders import FULL_SCALE
from lava_fixed.plumbing.progress import progress
from lava_fixed.simulator import LayerSimulator
from lava_fixed_deploy.report.measures import floating
from lava_fixed_deploy.report.measures.blocks import map_samples
from lava_fixed_deploy.report.measures.statistics import relative_error

STAGES = {
    "unquantized": "Unquantized",
    "input": "Input",
    "encoding": "Spike encoding",
    "weights": "Weights",
    "neurons": "Neuron state",
    "readout": "Readout",
}
_CHUNK_VALUES = 1 << 21


def descend(
    model: Model, origin: Origin, X: np.ndarray, inputs: np.ndarray, kept: np.ndarray
) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Run every stage on flat ``X``, whose 8-bit form is ``inputs``. ``kept`` is a bool mask.

    By stage: the class indices from the trained readout, and the counts of the samples kept.
    """
    layer = model.network.layer
    count = _counter(layer, origin.weights)

    def run(rows: slice) -> list[tuple[list[np.ndarray], list[np.ndarray]]]:
        levels, rounded, keep = model.scaler.unrounded(X[rows]), inputs[rows], kept[rows]

        def work(block: slice) -> tuple[list[np.ndarray], list[np.ndarray]]:
            counts = count(levels[block], rounded[block])
            scores = [*logits(origin, np.array(counts)), model.network.readout.scores(counts[-1])]
            return [each.argmax(axis=1) for each in scores], [each[keep[block]] for each in counts]

        return list(map_samples(work, layer, len(levels)))

    results = []
    chunk_size = _CHUNK_VALUES // layer.n_features + 1
    with progress(None, "Stages", total=len(X)) as bar:
        for start in range(0, len(X), chunk_size):
            results += run(slice(start, start + chunk_size))
            bar.update(min(chunk_size, len(X) - start))
    predictions, counts = (
        dict(zip(STAGES, map(np.concatenate, zip(*blocks, strict=True)), strict=False))
        for blocks in zip(*results, strict=True)
    )
    return predictions, counts


def stage_counts(
    layer: Layer, float_weights: np.ndarray, levels: np.ndarray, inputs: np.ndarray
) -> dict[str, np.ndarray]:
    """By stage, up to the neurons. ``levels`` are the ``inputs`` before they were rounded."""
    count = _counter(layer, float_weights)
    blocks = map_samples(lambda block: count(levels[block], inputs[block]), layer, len(inputs))
    return dict(zip(STAGES, map(np.concatenate, zip(*blocks, strict=True)), strict=False))


def _counter(
    layer: Layer, float_weights: np.ndarray
) -> Callable[[np.ndarray, np.ndarray], list[np.ndarray]]:
    simulator = LayerSimulator(layer, n_threads=1)

    def counts_at(levels: np.ndarray) -> np.ndarray:
        return floating.counts_of(layer, floating.steady_drive(layer, levels, float_weights))

    def count(levels: np.ndarray, inputs: np.ndarray) -> list[np.ndarray]:
        unquantized = counts_at(levels)
        rounded = unquantized if np.allclose(levels, inputs, rtol=1e-12) else counts_at(inputs)
        if layer.encoder.graded:
            # Graded spikes carry all 8 bits, and chosen weights are whole from the start.
            encoded = weighted = rounded
        else:
            taps = floating.spikes_under_taps(layer, inputs)
            encoded = floating.counts_of(layer, floating.drive_of(taps, float_weights))
            weighted = floating.counts_of(layer, floating.drive_of(taps, layer.weights))
        return [unquantized, rounded, encoded, weighted, simulator.counts(inputs)]

    return count


def logits(origin: Origin, counts: np.ndarray) -> np.ndarray:
    flat = counts.reshape(-1, counts.shape[-1]) @ origin.readout_weights.T
    return flat.reshape(*counts.shape[:-1], -1) + origin.readout_intercept


def rounding_errors(
    model: Model, origin: Origin, X: np.ndarray, inputs: np.ndarray, counts: dict[str, np.ndarray]
) -> dict[str, float]:
    """By stage: the relative error of the signal that it rounds."""
    layer, readout = model.network.layer, model.network.readout
    decoded = inputs
    if not layer.encoder.graded:
        blocks = map_samples(lambda block: layer.encoder.totals(inputs[block]), layer, len(inputs))
        decoded = np.concatenate(list(blocks)) * (FULL_SCALE / layer.encoder.max_spikes)
    # What all classes gain or lose together changes nothing.
    exact_logits, rounded_logits = (
        each - each.mean(axis=1, keepdims=True)
        for each in (
            logits(origin, counts["neurons"]),
            readout.scores(counts["neurons"]) * readout.scale,
        )
    )
    return {
        "input": relative_error(model.scaler.unrounded(X), inputs),
        "encoding": relative_error(inputs, decoded),
        "weights": relative_error(origin.weights.ravel(), layer.weights.ravel()),
        "neurons": relative_error(counts["weights"], counts["neurons"]),
        "readout": relative_error(exact_logits, rounded_logits),
    }
