"""The page of a tuning: the Pareto front, and the choice on it."""

from typing import Any

from markupsafe import Markup

from lava_fixed.plumbing.files import PathLike
from lava_fixed_deploy import pages
from lava_fixed_deploy.experiments.budget import COSTS
from lava_fixed_deploy.experiments.grids import described
from lava_fixed_deploy.experiments.tuning import SCREENING_SAMPLES, Contender, Tuning, pareto_front

_CLOSE_UP = 0.05
"""The accuracy below the choice that the second chart shows."""


def write_tune_page(tuning: Tuning, path: PathLike, data_name: str = "") -> None:
    """Plot the result of `tune`, in one self-contained HTML file."""
    stages = {
        screened: contenders
        for screened in (False, True)
        if (contenders := [c for c in tuning.contenders if c.screened == screened])
    }
    close = {
        screened: [c for c in contenders if c.accuracy >= tuning.choice.accuracy - _CLOSE_UP]
        for screened, contenders in stages.items()
    }
    pages.write_page(
        path,
        "tune.html",
        data_name=data_name,
        tuning=tuning,
        described=described,
        costs={name: meaning for name, meaning in COSTS.items() if name in tuning.choice.figures},
        n_screened=SCREENING_SAMPLES,
        charts={
            "Every contender": _chart(tuning, stages),
            "Near the choice": _chart(tuning, close),
        },
        fronts={screened: _front(tuning, contenders) for screened, contenders in stages.items()},
    )


def _front(tuning: Tuning, contenders: list[Contender]) -> list[Contender]:
    return pareto_front([c for c in contenders if not c.miss] or contenders, tuning.budget)


def _chart(tuning: Tuning, stages: dict[bool, list[Contender]]) -> Markup:
    cost = tuning.budget.cost
    with pages.drawing(4.8, 3.6) as figure:
        axes = figure.subplots()

        def draw(contenders: list[Contender], shape: str, label: str, **style: Any) -> None:
            if contenders:
                costs = [c.figures[cost] for c in contenders]
                axes.plot(
                    costs, [c.accuracy * 100 for c in contenders], shape, label=label, **style
                )

        misses = [c for stage in stages.values() for c in stage if c.miss]
        draw(misses, "x", "over budget", color=pages.RED)
        for screened, contenders in stages.items():
            colour = pages.GREY if screened else pages.BLUE
            within = [c for c in contenders if not c.miss]
            draw(within, ".", "", color=colour, alpha=0.4)
            label = "front on a sample" if screened else "Pareto front"
            front = pareto_front(within, tuning.budget)
            draw(front, "o-", label, color=colour, drawstyle="steps-post")
        label = "chosen" if tuning.classifier else "nearest miss"
        draw([tuning.choice], "*", label, color=pages.ORANGE, markersize=13)
        if limit := getattr(tuning.budget, cost):
            axes.axvline(limit, color=pages.RED, linestyle="--", linewidth=1)
        axes.set(xscale="log", xlabel=COSTS[cost], ylabel=f"validation {tuning.measure}, %")
        figure.legend(loc="outside upper center", ncols=2)
        return pages.inline(figure, f"Validation accuracy against {COSTS[cost]}")
