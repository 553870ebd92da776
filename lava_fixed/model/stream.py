"""Recordings and streams: a row for each step, and a decision for each window."""

from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.limits import MAX_SERIES_VALUES, SERIES_STEPS, check_size
from lava_fixed.model.cells import named_columns
from lava_fixed.model.series import as_numbers
from lava_fixed.model.survey import Survey
from lava_fixed.simulator.totals import MOST_STEPS, RunningTotals
from lava_fixed.target import Target

if TYPE_CHECKING:
    from lava_fixed.model import Model

_BATCH_VALUES = 1 << 24


class Windows(NamedTuple):
    X: np.ndarray
    """(n_windows, 2 * window, n_channels): each window after its history. NaN precedes a start."""
    starts: np.ndarray
    """The row at which each window starts. ``y[starts]`` are their labels."""


def cut_windows(log: Any, window: int, hop: int, y: Any = None, groups: Any = None) -> Windows:
    """The samples that a classifier with a ``hop`` is fitted on, from a row for each step.

    No window spans two labels or groups. Its history may span labels, as it will in a stream.
    """
    SERIES_STEPS.check("window", window)
    SERIES_STEPS.check("hop", hop)
    steps = as_steps(log)
    recordings, runs = _edges(len(steps), groups), _edges(len(steps), groups, y)
    firsts = [np.arange(a, b - window + 1, hop) for a, b in pairwise(runs)]
    starts = np.concatenate([np.zeros(0, int), *firsts])
    if not len(starts):
        raise _too_short(np.diff(runs).max(initial=0), window, whole=len(runs) <= 2)
    size = len(starts) * 2 * window * steps.shape[1]
    check_size("values in the windows", size, MAX_SERIES_VALUES, "Raise hop, or use fewer rows.")
    rows = starts[:, None] + np.arange(-window, window)
    X = steps.astype(float, copy=False).take(rows, axis=0, mode="clip")
    X[rows < recordings[np.searchsorted(recordings, starts, "right") - 1, None]] = np.nan
    return Windows(X, starts)


class Stream:
    """Takes a signal block by block. Window ``k`` covers steps ``k * hop`` up to ``+ window``.

    The answers do not depend on how the blocks are cut, and its memory does not grow.

    Args:
        model: One that was trained with a ``hop``.
        target: Where each window runs, with its history. By default, the simulator runs along the
            stream instead.
    """

    def __init__(self, model: "Model", target: Target | None = None) -> None:
        if not (model.series and model.hop):
            raise LavaFixedError("This model takes no stream. Train one with a window and a hop.")
        self.model, self.n_steps = model, 0
        self._target, self._form, self._hop = target, model.series, model.hop
        self._totals = RunningTotals(model.network, model.hop)
        kept = self._form.history + self._form.n_steps
        self._recent = np.tile(self._form.centres.astype(np.uint8), (kept, 1))

    def feed(self, block: Any) -> np.ndarray:
        """The label of each window that ends within ``block``, (n_steps, n_channels)."""
        return self.model.labels(self.scores(block))

    def scores(self, block: Any) -> np.ndarray:
        """As `feed`, but the integer scores, (n_windows, n_classes)."""
        return self.run(step_inputs(self.model, block, first=self.n_steps))

    def run(self, inputs: np.ndarray) -> np.ndarray:
        """As `scores`, for steps that are already scaled to uint8."""
        scores, kept = [np.zeros((0, len(self.model.classes)), np.int64)], len(self._recent)
        size = MOST_STEPS
        if self._target:
            size = (_BATCH_VALUES // self._recent.size + 1) * self._hop
        for piece in (inputs[start : start + size] for start in range(0, len(inputs), size)):
            line, window = np.concatenate([self._recent, piece]), self._form.n_steps
            if self._target:
                done = self.n_steps + np.arange(1, len(piece) + 1)
                ends = np.flatnonzero((done >= window) & ((done - window) % self._hop == 0)) + 1
                samples = line[ends[:, None] + np.arange(kept)].reshape(-1, self._recent.size)
                scores.append(self._target.run(samples).scores)
            else:
                scores.append(self._totals.advance(line[window:], self.n_steps, len(piece)))
            self._recent, self.n_steps = line[-kept:].copy(), self.n_steps + len(piece)
        return np.concatenate(scores)

    def check_answered(self) -> None:
        """Refuse a stream that has ended before its first window did."""
        if self.n_steps < self._form.n_steps:
            raise _too_short(self.n_steps, self._form.n_steps, whole=True)


def step_inputs(model: "Model", block: Any, survey: Survey | None = None, first: int = 0) -> Any:
    """uint8 (n_steps, n_channels). A frame's columns go by name. Messages count from ``first``."""
    steps = as_steps(named_columns(block, model.feature_names), first)
    if len(steps) and steps.shape[1] != model.n_columns:
        raise LavaFixedError(
            f"The model takes blocks of (steps, {model.n_columns}), and this is {np.shape(block)}."
        )
    return model.intake.inputs(steps.reshape(-1, model.n_columns), survey)


def as_steps(log: Any, first: int = 0) -> np.ndarray:
    """(n_steps, n_channels), once it is seen to have no gap."""
    steps = as_numbers(log)
    if steps.ndim not in (1, 2):
        raise LavaFixedError(f"A log has the shape (steps, channels), not {steps.shape}.")
    steps = steps[:, None] if steps.ndim == 1 else steps
    if not (finite := np.isfinite(steps)).all():
        step, channel = np.argwhere(~finite)[0]
        raise LavaFixedError(
            f"Step {first + step}, channel {channel} is empty, NaN or infinite. Fill it in."
        )
    return steps


def _edges(n_steps: int, *columns: Any) -> np.ndarray:
    """0, the steps at which any of ``columns`` changes, and ``n_steps``."""
    changes = np.zeros(max(n_steps - 1, 0), bool)
    for column in (np.asarray(column) for column in columns if column is not None):
        if column.shape != (n_steps,):
            raise LavaFixedError(f"A log of {n_steps:,} steps needs a label and a group for each.")
        changes |= column[1:] != column[:-1]
    return np.concatenate([[0], np.flatnonzero(changes) + 1, [n_steps]])


def _too_short(n_steps: int, window: int, *, whole: bool) -> LavaFixedError:
    what = "The log" if whole else "The longest stretch with one label and group"
    return LavaFixedError(f"{what} has {n_steps:,} steps, and one window takes {window:,}.")
