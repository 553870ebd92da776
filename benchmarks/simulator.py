"""The simulator beside a batched float32 BLAS simulation of the same dense layer.

Both use all cores and include the encoding. Run: python benchmarks/simulator.py
"""

import numpy as np
from common import best_seconds, mnist
from sklearn.datasets import load_digits

from lava_fixed import FixedWeightLayer
from lava_fixed.network.elements import FULL_DECAY
from lava_fixed.simulator import LayerSimulator

BATCH = 512


def with_blas(layer, inputs):
    encoder, lif = layer.encoder, layer.element
    weights = layer.weights.T.astype(np.float32)
    schedule = encoder.schedule.T.astype(np.float32) if encoder.kind == "regular" else None
    rng = np.random.default_rng(0)
    counts = np.zeros((len(inputs), layer.n_neurons), np.float32)
    for start in range(0, len(inputs), BATCH):
        batch, total = inputs[start : start + BATCH], counts[start : start + BATCH]
        chance = batch * np.float32(encoder.max_spikes / (255 * encoder.n_steps))
        if not lif.spiking:
            # Adders are linear, so one product does for all steps.
            regular = encoder.kind == "regular"
            spikes = encoder.usual_totals[batch] if regular else rng.binomial(layer.n_steps, chance)
            total += spikes.astype(np.float32) @ weights
            continue
        voltage, bias = np.zeros_like(total), lif.bias.astype(np.float32)
        levels = batch.astype(np.intp)
        for step in range(layer.n_steps):
            if encoder.kind == "regular":
                spikes = schedule[step].take(levels)
            else:
                spikes = (rng.random(batch.shape, np.float32) < chance).astype(np.float32)
            voltage *= np.float32(1 - lif.voltage_decay / FULL_DECAY)
            voltage += spikes @ weights
            voltage += bias
            fired = voltage > lif.threshold
            total += fired
            voltage *= ~fired
    return counts


def compare(name, X, **settings):
    fitted = FixedWeightLayer(**settings).fit(X[:2000])
    layer, inputs = fitted.layer_, fitted.scaler_.transform(X.reshape(len(X), -1))
    simulator = LayerSimulator(layer)
    exact, floats = simulator.counts(inputs[:500]), with_blas(layer, inputs[:500])
    assert np.corrcoef(exact.ravel(), floats.ravel())[0, 1] > 0.9, "not the same layer"
    ours, theirs = best_seconds(lambda: simulator.counts(inputs), lambda: with_blas(layer, inputs))
    print(
        f"{name}, {layer.n_features} -> {layer.n_neurons}, {layer.n_steps} steps, "
        f"{layer.encoder.kind}, {fitted.element}: {len(X) / ours:,.0f} samples/s, "
        f"BLAS {len(X) / theirs:,.0f}, ratio {theirs / ours:.1f}"
    )


if __name__ == "__main__":
    images = mnist()[2]
    for element in ("lif", "adder"):
        for encoder in ("regular", "poisson"):
            compare("MNIST", images, element=element, encoder=encoder)
    compare("MNIST", images[:4000], n_neurons=1024, n_steps=64)
    compare("digits", np.tile(load_digits().data, (10, 1)), n_neurons=128, n_steps=16)
