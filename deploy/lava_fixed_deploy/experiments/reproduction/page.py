"""The reproduction's page: Table 1, the box plots and our readings."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from lava_fixed.plumbing.files import PathLike
from lava_fixed_deploy import pages
from lava_fixed_deploy.experiments.reproduction import paper, table_1
from lava_fixed_deploy.experiments.reproduction.paper import PLAIN, STUDIES, Study

WEIGHTS = {
    "logistic": "Logistic functions",
    "uniform": "Random values",
    PLAIN: "Logistic regression",
}
_COLOURS = {"logistic": pages.BLUE, "uniform": pages.ORANGE, PLAIN: pages.GREEN}
_EXPERIMENTS = {
    "training_share": ("4.1 Training-set size", "share of the training images"),
    "window_ms": ("4.2 Time window", f"ms, at up to {paper.CAP_HZ:,} Hz"),
    "n_neurons": ("4.3 Number of elements", "adders"),
    "max_spikes": ("4.4 Input spikes", "spikes of a full-scale feature"),
    "threshold_mv": ("4.5 Threshold", "mV"),
    "encoder": ("4.6 Stochastic against regular input", "generators"),
}


def write_reproduction_page(attempts: pd.DataFrame, path: PathLike) -> None:
    """Show the result of `reproduce`, in one self-contained HTML file."""
    sections = [
        {
            "name": name,
            "study": STUDIES[name],
            "n_attempts": results.attempt.nunique(),
            "charts": [
                _box_plot(STUDIES[name], experiment, results[results.experiment == experiment])
                for experiment in STUDIES[name].axes
            ],
            "thresholds": results[results.experiment == "threshold_mv"]
            .groupby(["weights", "value"], sort=False)[["f1_macro", "layer_spikes"]]
            .mean()
            .drop(str(paper.ADDER_MV), level="value")
            .reset_index()
            .to_dict("records"),
        }
        for name, results in attempts.groupby("dataset", sort=False)
    ]
    pages.write_page(
        path,
        "reproduce.html",
        sections=sections,
        quick=any(section["n_attempts"] < section["study"].attempts for section in sections),
        rows=table_1(attempts).replace({np.nan: None}).to_dict("records"),
        weights=WEIGHTS,
        plain=PLAIN,
        readings=paper.READINGS,
    )


def _box_plot(study: Study, experiment: str, results: pd.DataFrame) -> Markup:
    title, unit = _EXPERIMENTS[experiment]
    values, kinds = list(results.value.unique()), list(results.weights.unique())
    with pages.drawing(4.8, 3.2) as figure:
        axes = figure.subplots()
        for index, kind in enumerate(kinds):
            ours, line = results[results.weights == kind], {"color": _COLOURS[kind]}
            places = np.arange(len(values)) + 0.36 * (index - (len(kinds) - 1) / 2)
            drawn = axes.boxplot(
                [ours.f1_macro[ours.value == value] for value in values],
                positions=places,
                widths=0.3,
                manage_ticks=False,
                boxprops=line,
                whiskerprops=line,
                capprops=line,
                medianprops=line,
                flierprops={"markeredgecolor": _COLOURS[kind], "markersize": 3},
            )
            drawn["boxes"][0].set_label(WEIGHTS[kind])
            chosen = places[values.index(str(study.choice(experiment, kind)))]
            axes.axvspan(
                chosen - 0.18, chosen + 0.18, alpha=0.12, linewidth=0, color=_COLOURS[kind]
            )
        labels = ["adder" if value == str(paper.ADDER_MV) else value for value in values]
        axes.set_xticks(range(len(values)), labels)
        axes.set(title=title, xlabel=unit, ylabel="F1-macro", xlim=(-0.5, len(values) - 0.5))
        axes.grid(axis="x", visible=False)
        figure.legend(loc="outside lower center", ncols=2)
        return pages.inline(figure, f"{study.title}: {title}")
