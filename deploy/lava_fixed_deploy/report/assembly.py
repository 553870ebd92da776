"""From a model and labelled data to a `Report`."""

from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError, check_integer
from lava_fixed.model import Model
from lava_fixed.model.records import Origin, hash_rows
from lava_fixed.network.elements import FRACTION_BITS, LIF
from lava_fixed.plumbing.progress import progress
from lava_fixed_deploy.report.contents import SHOWN_SAMPLES, ChangedSample, Example, Pictures, Stage
from lava_fixed_deploy.report.findings import Evidence, diagnose
from lava_fixed_deploy.report.forms import Report
from lava_fixed_deploy.report.measures import floating
from lava_fixed_deploy.report.measures.clipping import measure_clipping
from lava_fixed_deploy.report.measures.comparison import compare
from lava_fixed_deploy.report.measures.costs import estimate_costs
from lava_fixed_deploy.report.measures.refits import Refits, can_refit
from lava_fixed_deploy.report.measures.signals import observe
from lava_fixed_deploy.report.measures.stages import STAGES, descend, rounding_errors
from lava_fixed_deploy.report.measures.statistics import Gain, Share
from lava_fixed_deploy.scoring import Score


def make_report(model: Any, X: Any, y: Any, *, refit_samples: int = 2000) -> Report:
    """Measure a fitted classifier, or a `Model`, on samples ``X`` with labels ``y``.

    Other settings are tried on at most ``refit_samples`` of them, drawn with a fixed seed.
    """
    check_integer("refit_samples", refit_samples, 1, 10**9)
    model, origin = _model_and_origin(model)
    X, y_index = _checked_data(model, X, y)
    # Not `model.inputs`, which warns of a wrong scale that the report can explain.
    network, inputs = model.network, model.scaler.transform(X)
    kept = np.random.RandomState(0).permutation(len(X)) < refit_samples

    predictions, counts = descend(model, origin, X, inputs, kept)
    right = {stage: predicted == y_index for stage, predicted in predictions.items()}
    errors = rounding_errors(model, origin, X[kept], inputs[kept], counts)
    observed, clipping = observe(network, inputs), measure_clipping(model, X, inputs)
    readout_gain = Gain.between(right["readout"], right["neurons"])

    refits, comparison, refitted, curves = None, None, {}, {}
    with progress(None, "Trying other settings", unit="setting") as bar:
        if can_refit(y_index[kept]):
            refits = Refits(model, origin, X[kept], y_index[kept], bar.update)
            refitted = {stage: Share.of(each) for stage, each in refits.with_stages(counts).items()}
            curves = refits.curves()
            comparison = compare(model, refits, X[kept], y_index[kept])
        deployed = right["readout"][kept]
        findings = diagnose(
            Evidence(
                network, origin, clipping, observed.neurons, errors, readout_gain, refits, deployed
            )
        )

    ladder = np.array(list(predictions.values()))
    moved = np.diff(ladder, axis=0, prepend=ladder[:1]) != 0
    stages = [
        Stage(
            name,
            Share.of(right[name]),
            int(row.sum()),
            Share.of(row),
            refitted.get(name),
            errors.get(name, 0.0),
        )
        for name, row in zip(STAGES, moved, strict=True)
    ]
    classes = model.classes.tolist()
    changed = [
        ChangedSample(
            sample=int(i),
            label=classes[y_index[i]],
            unquantized=classes[ladder[0, i]],
            deployed=classes[ladder[-1, i]],
            stage=list(STAGES)[np.flatnonzero(moved[:, i])[-1]],
        )
        for i in np.flatnonzero(ladder[0] != ladder[-1])
    ]
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (y_index, ladder[-1]), 1)
    weight_errors = np.abs(network.layer.weights - origin.weights)
    shown = [each.sample for each in changed[:SHOWN_SAMPLES]]
    return Report(
        findings=findings,
        model=_describe(model),
        n_samples=len(X),
        is_training_data=hash_rows(inputs) == origin.data_hash,
        n_refit_samples=int(kept.sum()) if refits else 0,
        score=Score.of(model.classes[ladder[-1]], model.classes[y_index]),
        comparison=comparison,
        stages=stages,
        weight_error={
            "relative": errors["weights"],
            "rms": float(np.sqrt(np.mean(weight_errors**2))),
            "largest": float(weight_errors.max()),
            "zeros": float(np.mean(network.layer.weights == 0)),
        },
        curves=curves,
        signals=observed.signals,
        neurons=observed.neurons,
        clipping=clipping,
        classes=classes,
        confusion=confusion.tolist(),
        changed_samples=changed,
        costs=estimate_costs(network, inputs),
        pictures=Pictures(
            _example(model, origin, inputs, shown[0] if shown else 0),
            observed.rates,
            origin.weights,
            network.layer.weights,
            {i: inputs[i].reshape(model.image_shape) for i in shown} if model.image_shape else {},
        ),
    )


def _model_and_origin(given: Any) -> tuple[Model, Origin]:
    model = getattr(given, "model_", given)
    if not isinstance(model, Model):
        raise LavaFixedError("A report needs a fitted FixedWeightClassifier, or a Model.")
    if model.series:
        raise LavaFixedError("The report cannot take a model of series yet.")
    if model.origin is None:
        raise LavaFixedError(
            "This model holds no unquantized weights to compare with. Use one that `fit` made."
        )
    return model, model.origin


def _checked_data(model: Model, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """Flat samples, and each label's place among the model's classes."""
    samples = model.rows(X)
    samples = samples.view(np.uint8) if samples.dtype == bool else samples
    if not 0 < len(samples) == np.asarray(y, object).size or y is None:
        raise LavaFixedError("A report needs one or more samples, and a label for each.")
    return samples, model.class_indices(y)


def _describe(model: Model) -> dict[str, Any]:
    layer = model.network.layer
    return {
        "convolutional": layer.geometry.kind == "convolutional",
        "draw": "chosen" if layer.encoder.graded else "blind",
        "element": layer.element.kind,
        "encoder": layer.encoder.kind,
        "n_features": layer.n_features,
        "n_neurons": layer.n_neurons,
        "n_counts": layer.n_counts,
        "n_steps": layer.n_steps,
        "max_spikes": layer.encoder.max_spikes,
        "weight_bits": layer.weight_bits,
        "readout_bits": model.network.readout.bits,
    }


def _example(model: Model, origin: Origin, inputs: np.ndarray, sample: int) -> Example:
    """It follows the neuron with the median count among those that fire."""
    layer, row = model.network.layer, inputs[sample : sample + 1]
    arriving = layer.encoder.frames(row)
    taps = floating.under_taps(layer, arriving.swapaxes(0, 1))
    drive = floating.drive_of(taps, origin.weights)
    if isinstance(lif := layer.element, LIF):
        exact = np.array([voltage.flatten() for voltage, _ in floating.lif_steps(lif, drive)])
        whole = model.simulator.voltages(row)[0] / (1 << FRACTION_BITS)
        spikes = whole > lif.threshold
    else:
        exact, whole = (
            each.reshape(layer.n_steps, -1).cumsum(axis=0)
            for each in (drive, floating.drive_of(taps, layer.weights))
        )
        spikes = np.zeros(whole.shape, bool)
    totals = spikes.sum(axis=0)
    neuron = int(np.argsort(totals, kind="stable")[-1 - np.count_nonzero(totals) // 2])
    return Example(
        sample=sample,
        input_spikes=arriving[0],
        spikes=spikes,
        neuron=neuron,
        threshold=lif.threshold if isinstance(lif, LIF) else None,
        float_voltage=exact[:, neuron],
        integer_voltage=whole[:, neuron],
    )
