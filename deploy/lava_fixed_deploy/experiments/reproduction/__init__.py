"""Every experiment of the fixed-weight paper's section 4, and its Table 1."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lava_fixed.errors import LavaFixedError, check_choice
from lava_fixed_deploy.data import load_data
from lava_fixed_deploy.experiments.engine import Engine, Task
from lava_fixed_deploy.experiments.reproduction import paper
from lava_fixed_deploy.experiments.reproduction.attempts import Benchmark, run_attempt
from lava_fixed_deploy.experiments.reproduction.paper import PLAIN, STUDIES, Study

MNIST = ("mnist-train", "mnist-test")
QUICK_ATTEMPTS = 2
QUICK_IMAGES = 1000


class _Run(NamedTuple):
    experiment: str
    weights: str
    values: Sequence[Any]
    """The points of the axis that this one task scores."""
    task: Task


def reproduce(
    datasets: Sequence[str] = (),
    *,
    quick: bool = False,
    mnist: tuple[str, str] = MNIST,
    engine: Engine | None = None,
) -> pd.DataFrame:
    """A row for each attempt at each point of each experiment.

    ``datasets`` are among iris, breast-cancer and mnist: by default all. ``quick`` makes two
    attempts at a few points, and leaves out MNIST unless it is named. ``mnist`` gives the training
    and the test images, as the command line's DATA does.
    """
    datasets = datasets or [name for name in STUDIES if not (quick and name == "mnist")]
    for name in datasets:
        check_choice("The data set", name, STUDIES)
    benchmarks = {name: _load(name, mnist, QUICK_IMAGES if quick else None) for name in datasets}
    engine, rows = engine or Engine(), []
    for name, data in benchmarks.items():
        study = _shortened(STUDIES[name]) if quick else STUDIES[name]
        plan = [
            (attempt, run) for attempt in range(study.attempts) for run in _runs(study, attempt)
        ]
        results = engine.run(run_attempt, data, [run.task for _, run in plan], study.title)
        rows += [
            {"dataset": name, "experiment": run.experiment, "weights": run.weights}
            | {"value": str(value), "attempt": attempt, **figures}
            for (attempt, run), result in zip(plan, results, strict=True)
            for value, figures in zip(run.values, result, strict=True)
        ]
    return pd.DataFrame(rows)


def table_1(attempts: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 1 beside ours, from the result of `reproduce`. Scores are F1-macro."""
    rows = []
    for name, results in attempts.groupby("dataset", sort=False):
        study = STUDIES[name]
        f1 = dict(list(results.groupby(["experiment", "weights", "value"]).f1_macro))
        for weights, row in study.rows.items():
            spikes = {n: f1.get(("max_spikes", weights, str(n))) for n in study.axes["max_spikes"]}
            enough = [
                n
                for n, ours in spikes.items()
                if ours is not None and ours.mean() >= paper.MINIMUM_F1 - 0.005
            ]
            regular = f1["encoder", weights, "regular"]
            rows.append(
                {"dataset": name, "weights": weights, "max_spikes": row.max_spikes}
                | _compared(spikes[row.max_spikes], row.f1_range)
                | {"regular_lowest": regular.min(), "regular_highest": regular.max()}
                | {
                    "paper_minimum_spikes": row.minimum_spikes,
                    "minimum_spikes": min(enough, default=np.nan),
                }
            )
        plain = _compared(f1["baseline", PLAIN, PLAIN], study.plain_f1_range)
        rows.append({"dataset": name, "weights": PLAIN} | plain)
    return pd.DataFrame(rows)


def _compared(ours: pd.Series, theirs: tuple[float, float]) -> dict[str, Any]:
    """A row reproduces if our mean, to the paper's two decimals, lies within its range."""
    mean = round(ours.mean(), 2)
    return {
        "paper_lowest": theirs[0],
        "paper_highest": theirs[1],
        "lowest": ours.min(),
        "mean": ours.mean(),
        "highest": ours.max(),
        "verdict": "lower" if mean < theirs[0] else "higher" if mean > theirs[1] else "reproduced",
    }


def _load(name: str, mnist: tuple[str, str], limit: int | None) -> Benchmark:
    parts = [load_data(source, limit=limit) for source in (mnist if name == "mnist" else [name])]
    if parts[0].X.shape[1:] != parts[-1].X.shape[1:]:
        raise LavaFixedError(f"{mnist[0]} and {mnist[1]} hold images of different shapes.")
    X = np.concatenate([part.X.reshape(len(part.X), -1) for part in parts])
    y_index = np.unique(np.concatenate([part.y for part in parts]), return_inverse=True)[1]
    return Benchmark(X, y_index, n_test=len(X) - len(parts[0].X))


def _shortened(study: Study) -> Study:
    def ends(experiment: str, values: tuple) -> tuple:
        chosen = {study.choice(experiment, weights) for weights in study.rows}
        return tuple(
            value
            for value in values
            if value in chosen or value == values[1] or value == paper.ADDER_MV
        )

    axes = {experiment: ends(experiment, values) for experiment, values in study.axes.items()}
    return study._replace(attempts=QUICK_ATTEMPTS, axes=axes)


def _runs(study: Study, attempt: int) -> Iterator[_Run]:
    """Points that several experiments share get equal tasks, which the engine runs once."""
    axes, images = study.axes, "training_share" in study.axes
    split = {"split_seed": 0 if images else attempt, "training_share": study.training_share}
    yield _Run("baseline", PLAIN, [PLAIN], split | {"split_seed": attempt})
    for share in axes.get("training_share", ()):
        task = {"split_seed": attempt if share < 1 else 0, "training_share": share}
        yield _Run("training_share", PLAIN, [share], task)

    for weights, row in study.rows.items():
        chosen = {
            "element": "adder",
            "weights": weights,
            "n_neurons": row.n_neurons,
            # An adder's sum depends on the number of spikes alone, so one window serves for all.
            "window_ms": max(axes["window_ms"]),
            "max_spikes": row.max_spikes,
            "random_state": attempt if weights == "uniform" else 0,
            "spike_seed": attempt,
        }

        def changed(chosen: Task = chosen, **settings: Any) -> Task:
            return split | {"layer": chosen | settings}

        for window_ms in axes["window_ms"]:
            yield _Run("window_ms", weights, [window_ms], changed(max_spikes=_capped(window_ms)))
        sizes = axes["n_neurons"]
        task = changed(n_neurons=max(sizes), max_spikes=_capped(study.window_ms))
        yield _Run("n_neurons", weights, sizes, task | {"sizes": sizes})
        for max_spikes in axes["max_spikes"]:
            yield _Run("max_spikes", weights, [max_spikes], changed(max_spikes=max_spikes))
        yield _Run("threshold_mv", weights, [paper.ADDER_MV], changed())
        thresholds_mv = axes["threshold_mv"][1:]
        task = changed(element="lif", window_ms=study.window_ms)
        yield _Run("threshold_mv", weights, thresholds_mv, task | {"thresholds_mv": thresholds_mv})
        # Here the paper draws the weights once, for all attempts.
        yield _Run("encoder", weights, ["poisson"], changed(random_state=0))
        task = changed(random_state=0, encoder="regular", spike_seed=0)
        yield _Run("encoder", weights, ["regular"], task)


def _capped(window_ms: int) -> int:
    return window_ms * paper.CAP_HZ // 1000
