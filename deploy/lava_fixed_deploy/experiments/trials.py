"""One fit of the classifier, scored on samples that it did not see, as a task for the engine."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array, check_consistent_length

from lava_fixed.activity import measure_activity
from lava_fixed.errors import LavaFixedError
from lava_fixed.estimators import FixedWeightClassifier, encode_labels
from lava_fixed_deploy.experiments.budget import Budget
from lava_fixed_deploy.experiments.grids import Parameters
from lava_fixed_deploy.experiments.scoring import metrics
from lava_fixed_deploy.folds import first_copies, splits, thinned


class Labelled(NamedTuple):
    X: np.ndarray
    y_index: np.ndarray


def labelled(X: Any, y: Any, folds: int) -> Labelled:
    """The data, checked once here rather than in every fit."""
    data = Labelled(np.ascontiguousarray(check_array(X, allow_nd=True)), encode_labels(y)[1])
    check_consistent_length(*data)
    distinct = data.y_index[np.unique(first_copies(data.X))]
    if len(distinct) < folds:
        raise LavaFixedError(f"{len(distinct)} distinct samples are too few for {folds} folds.")
    if np.sum(np.bincount(distinct) > 1) < 2:
        raise LavaFixedError("Holding samples out needs two classes with two samples or more each.")
    return data


def run_trial(
    data: Labelled,
    settings: Parameters,
    folds: int,
    fold: int,
    limit: int | None = None,
    budget: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """Scores and costs, or in ``refused`` why there are none. ``limit`` samples both parts."""
    parts = splits(*data, folds, settings["random_state"])[fold]
    train, test = (thinned(rows, data.y_index, limit) for rows in parts)
    try:
        model = FixedWeightClassifier(**settings).fit(data.X[train], data.y_index[train]).model_
        inputs = model.inputs(data.X[test])
        predicted = model.labels(model.simulator.run(inputs).scores)
        activity = measure_activity(model.network, inputs)
        costs = {} if budget is None else Budget(**budget).judge(model.network, activity)
    except LavaFixedError as error:
        return {"refused": str(error)}
    commonest = np.bincount(data.y_index[train]).argmax()
    return metrics(data.y_index[test], predicted) | {
        "one_class_accuracy": float(np.mean(data.y_index[test] == commonest)),
        "one_class_balanced_accuracy": 1 / len(np.unique(data.y_index[test])),
        "input_spikes": activity.input_spikes,
        "layer_spikes": activity.layer_spikes,
        "synaptic_operations": activity.synaptic_operations,
        **costs,
        "refused": "",
    }
