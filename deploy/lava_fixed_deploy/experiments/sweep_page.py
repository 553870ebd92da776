"""A sweep's page: accuracy against spikes."""

import pandas as pd
from markupsafe import Markup

from lava_fixed.plumbing.files import PathLike
from lava_fixed_deploy import pages
from lava_fixed_deploy.experiments.grids import described
from lava_fixed_deploy.experiments.sweeping import summarise, swept_settings

_COSTS = {
    "input_spikes": "input spikes per sample",
    "layer_spikes": "the layer's spikes per sample",
    "synaptic_operations": "synaptic operations per sample",
}
_MOST_ROWS = 500


def write_sweep_page(table: pd.DataFrame, path: PathLike, data_name: str = "") -> None:
    """Plot the result of `sweep`, in one self-contained HTML file."""
    names, summary = swept_settings(table), summarise(table)
    fitted = summary[summary.refused == ""]
    ranked = summary.sort_values("accuracy", ascending=False, kind="stable")
    pages.write_page(
        path,
        "sweep.html",
        data_name=data_name,
        names=names,
        n_seeds=table.seed.nunique(),
        n_folds=table.fold.nunique(),
        n_points=len(summary),
        # Adders make no spikes, and a logarithmic axis has no place for that.
        charts=[
            _chart(fitted[fitted[cost] > 0], names, cost) for cost in _COSTS if fitted[cost].any()
        ],
        rows=ranked[:_MOST_ROWS].to_dict("records"),
    )


def _chart(summary: pd.DataFrame, names: list[str], cost: str) -> Markup:
    """A line along the setting that moves the cost most, for each choice of the others."""
    others = sorted(
        names, key=lambda name: summary.groupby(name, sort=False)[cost].mean().std(ddof=0)
    )[:-1]
    series = list(summary.groupby(others, sort=False)) if others else [((), summary)]
    lines = len(series) <= len(pages.COLOURS)
    with pages.drawing(4.8, 3.4) as figure:
        axes = figure.subplots()
        for values, points in series if lines else [((), summary)]:
            points = points.sort_values(cost)
            axes.errorbar(
                points[cost],
                points.accuracy * 100,
                points.accuracy_sd.fillna(0) * 100,
                fmt="o-" if lines else "o",
                elinewidth=0.6,
                label=described(dict(zip(others, values, strict=False))),
            )
        if lines and others:
            figure.legend(loc="outside upper center", ncols=3 if len(others) == 1 else 1)
        axes.set(xscale="log", xlabel=_COSTS[cost], ylabel="held-out accuracy, %")
        return pages.inline(figure, f"Accuracy against {_COSTS[cost]}")
