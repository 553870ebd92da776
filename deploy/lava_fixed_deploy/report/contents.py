"""What a report holds, and its three forms: a page, JSON and a few lines of text."""

import json
from dataclasses import asdict, dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from lava_fixed.plumbing.files import PathLike
from lava_fixed_deploy.folds import N_FOLDS
from lava_fixed_deploy.report.findings import Finding
from lava_fixed_deploy.report.measures.clipping import Clipping
from lava_fixed_deploy.report.measures.refits import Point
from lava_fixed_deploy.report.measures.signals import Neurons, Signal
from lava_fixed_deploy.report.measures.stages import STAGES
from lava_fixed_deploy.report.measures.statistics import Share

SHOWN_SAMPLES = 8
"""Changed samples on the page. The JSON has them all."""


@dataclass(frozen=True)
class Stage:
    """The network with this stage and those before it rounded."""

    name: str
    accuracy: Share
    """With the readout that was trained."""
    changed: int
    """Predictions that differ from those of the stage before."""
    changed_share: Share
    refitted_accuracy: Share | None
    """With a readout of its own, by cross-validation."""
    relative_error: float
    """Of the signal that this stage rounds."""


@dataclass(frozen=True)
class ChangedSample:
    """A sample to which the unquantized and the deployed network give different classes."""

    sample: int
    label: Any
    unquantized: Any
    deployed: Any
    stage: str
    """The last stage that changed its class."""


class Example(NamedTuple):
    """One sample's way through the layer."""

    sample: int
    input_spikes: np.ndarray
    """bool (n_steps, n_features)."""
    spikes: np.ndarray
    """bool (n_steps, n_neurons)."""
    neuron: int
    threshold: int | None
    float_voltage: np.ndarray
    integer_voltage: np.ndarray
    """Like ``float_voltage``: (n_steps,), in units of a weight, from the same input spikes."""


class Pictures(NamedTuple):
    """The arrays behind the charts, which the JSON leaves out."""

    example: Example
    rates: np.ndarray
    float_weights: np.ndarray
    weights: np.ndarray
    images: dict[int, np.ndarray]
    """By sample: the changed images that the page shows."""


@dataclass(frozen=True)
class Report:
    """Every figure of the report. Shares run from 0 to 1, and samples count from 0."""

    findings: list[Finding]
    model: dict[str, Any]
    n_samples: int
    is_training_data: bool
    n_refit_samples: int
    """Zero where the data is too small to cross-validate."""
    stages: list[Stage]
    weight_error: dict[str, float]
    curves: dict[str, list[Point]]
    signals: list[Signal]
    neurons: Neurons
    clipping: Clipping
    classes: list[Any]
    confusion: list[list[int]]
    """Rows are labels, and columns the deployed network's predictions."""
    changed_samples: list[ChangedSample]
    costs: dict[str, Any]
    pictures: Pictures = field(repr=False, compare=False)

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.level == "alarm"]

    @property
    def is_guessing(self) -> bool:
        """Whether always naming the commonest of several labels would do as well."""
        commonest = max(map(sum, self.confusion))
        return bool(np.trace(self.confusion) <= commonest < self.n_samples)

    @property
    def verdict(self) -> str:
        scores = f"The deployed model scores {self.stages[-1].accuracy.value:.1%}"
        scores += " on its training data" * self.is_training_data
        scores += ", no better than always naming one class" * self.is_guessing
        named = " and the ".join(
            f"{STAGES[each.stage].lower()} stage" for each in self.alarms or self.findings
        )
        if self.alarms:
            harm = "Accuracy is lost" if self.alarms[0].gain else "Something is wrong"
            return f"{scores}. {harm} at the {named}."
        if not self.n_refit_samples:
            return f"{scores}. The samples are too few to judge what quantization costs."
        if self.findings:
            return f"{scores}. Rounding is coarse at the {named}, with no clear loss here."
        return f"{scores}. This data shows no clear loss from quantization."

    def figures(self) -> dict[str, Any]:
        """Everything but the pictures, as plain JSON."""
        parts = {part.name: getattr(self, part.name) for part in fields(self) if part.compare}
        text = json.dumps(
            {"verdict": self.verdict, **parts},
            default=lambda value: value.item() if isinstance(value, np.generic) else asdict(value),
        )
        return json.loads(text)

    def summary(self) -> str:
        """The verdict and the findings, as plain text."""
        found = [
            f"{each.level.capitalize()}, {STAGES[each.stage].lower()}: {each.problem} {each.advice}"
            for each in self.findings
        ]
        return "\n".join([self.verdict, *found])

    def save(self, path: PathLike, subject: str = "") -> None:
        """Write the page, atomically. ``subject``, such as the files' names, is its subtitle."""
        # Matplotlib is slow to import, and the figures alone do not need it.
        from lava_fixed_deploy import pages
        from lava_fixed_deploy.report.charts import draw_charts

        pages.write_page(
            path,
            "report.html",
            report=self,
            charts=draw_charts(self),
            subject=subject,
            titles=STAGES,
            n_folds=N_FOLDS,
            n_shown=SHOWN_SAMPLES,
        )
