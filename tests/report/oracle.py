"""The stages once more, one sample and one step at a time, in float64. It shares no report code."""

import numpy as np

from lava_fixed import arithmetic


def float_layer(layer, weights, arriving):
    """Counts and voltages of one sample, from what arrives at each step, (n_steps, n_features)."""
    lif = layer.element if layer.element.spiking else None
    current, voltage, totals = np.zeros((3, layer.geometry.n_positions, layer.n_filters))
    voltages = []
    for values in arriving:
        drive = np.array([weights @ values[window] for window in layer.geometry.windows])
        if lif is None:
            totals += drive
            voltages.append(totals.flatten())
            continue
        current = current * (4096 - lif.current_decay) / 4096 + drive
        voltage = voltage * (4096 - lif.voltage_decay) / 4096 + current + lif.bias
        voltages.append(voltage.flatten())
        totals += voltage > lif.threshold
        voltage[voltage > lif.threshold] = 0
    return np.bincount(layer.count_of_neuron, totals.ravel()), np.array(voltages)


def stage_counts(model, X):
    layer, exact = model.network.layer, model.origin.weights
    inputs = model.inputs(X)
    spikes = layer.encoder.frames(inputs).astype(float)

    def steady(levels):
        rates = levels / 255 * layer.encoder.max_spikes / layer.n_steps
        if layer.encoder.kind == "graded":
            rates = levels - layer.encoder.centres
        return np.repeat(rates[:, None], layer.n_steps, axis=1)

    def run(weights, samples):
        return np.array([float_layer(layer, weights, sample)[0] for sample in samples])

    return {
        "unquantized": run(exact, steady(model.scaler.unrounded(X))),
        "input": run(exact, steady(inputs)),
        "encoding": run(exact, spikes),
        "weights": run(layer.weights, spikes),
        "neurons": arithmetic.counts(layer, inputs),
    }


def stage_logits(model, counts):
    origin, readout = model.origin, model.network.readout
    logits = {
        stage: each @ origin.readout_weights.T + origin.readout_intercept
        for stage, each in counts.items()
    }
    return logits | {"readout": readout.scores(counts["neurons"]) * readout.scale}
