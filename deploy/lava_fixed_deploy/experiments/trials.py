"""One fit of the classifier, scored on samples that it did not see, as a task for the engine."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array, check_consistent_length

from lava_fixed.activity import measure_activity
from lava_fixed.errors import LavaFixedError
from lava_fixed.estimators import FixedWeightClassifier, encode_labels
from lava_fixed.fitting.columns import fit_columns
from lava_fixed.model.cells import as_table
from lava_fixed_deploy.data import Data
from lava_fixed_deploy.experiments.budget import Budget
from lava_fixed_deploy.experiments.grids import Parameters
from lava_fixed_deploy.folds import first_copies, small_classes, splits, thinned
from lava_fixed_deploy.scoring import metrics


class Labelled(NamedTuple):
    X: Any
    """An array or a frame."""
    y_index: np.ndarray
    numbers: np.ndarray
    """``X`` with a code for each category."""
    groups: np.ndarray | None
    """A code for each sample's group."""

    def splits(self, folds: int, seed: int) -> list[tuple[np.ndarray, np.ndarray]]:
        return splits(self.numbers, self.y_index, folds, seed, self.groups)


def labelled(X: Any, y: Any, folds: int, groups: Any = None) -> Labelled:
    """The data, checked once here rather than in every fit."""
    X, y_index = as_table(X), encode_labels(y)[1]
    check_consistent_length(X, y_index, groups)
    if not hasattr(X, "iloc"):
        X = check_array(X, dtype=None, order="C", ensure_all_finite=False, allow_nd=True)
    numbers = X if X.ndim > 2 else fit_columns(X, np.ones(len(X)), images=False)[1]
    if groups is not None:
        names, groups = np.unique(np.asarray(groups).astype(str), return_inverse=True)
        if len(names) < folds:
            raise LavaFixedError(f"{len(names)} groups are too few for {folds} folds.")
    data = Labelled(X, y_index, numbers, groups)
    distinct = y_index[np.unique(first_copies(numbers, y_index))]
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
    parts = data.splits(folds, settings["random_state"])[fold]
    train, test = (thinned(rows, data.y_index, limit) for rows in parts)
    samples = Data(data.X)
    try:
        with small_classes():
            fitted = FixedWeightClassifier(**settings).fit(samples[train].X, data.y_index[train])
        model = fitted.model_
        inputs = model.inputs(samples[test].X, model.survey())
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
