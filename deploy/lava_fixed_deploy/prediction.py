"""Predictions for a source of any length, on any target, in bounded memory."""

import csv
import io
import logging
import re
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import IO, Any

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.model import Model
from lava_fixed.model.stream import Stream, step_inputs
from lava_fixed.plumbing.files import PathLike
from lava_fixed.plumbing.progress import progress
from lava_fixed_deploy.data import stream_data
from lava_fixed_deploy.data.sources import source_name
from lava_fixed_deploy.targets import open_target
from lava_fixed_hdl.boards import DEFAULT_BOARD

_BATCH_SCORES = 1 << 18
_FORMULA = re.compile(r"(?![-+][\d.]*$)[-+=@\t\r]")


log = logging.getLogger(__name__)


def screened_inputs(model: Model, X: Any, source: PathLike, any_scale: bool = False) -> np.ndarray:
    """The inputs for all of a source, which is judged as `stream_scores` would judge it."""
    [inputs] = _screened(model, [X], source, any_scale)
    return inputs


def _screened(
    model: Model, blocks: Iterable[Any], source: PathLike, any_scale: bool
) -> Iterator[np.ndarray]:
    """Each block's inputs. It is judged with all before it, so the last verdict is the whole's."""
    survey, name = model.survey(), source_name(source)
    for X in blocks:
        try:
            steps = model.hop and X.ndim == 2
            inputs = (
                step_inputs(model, X, survey, survey.n_samples)
                if steps
                else model.inputs(X, survey)
            )
        except LavaFixedError as error:
            raise LavaFixedError(f"{name}: {error}") from None
        if not any_scale and (fault := survey.other_scale()):
            raise LavaFixedError(f"{name}: {fault} To go on regardless, add --any-scale.")
        yield inputs
    for remark in filter(None, (survey.other_scale(), survey.substitutes())):
        log.warning("%s: %s", name, remark)


def stream_scores(
    model: Model,
    source: PathLike,
    *,
    target: str = "sim",
    port: str | None = None,
    board: str = DEFAULT_BOARD,
    any_scale: bool = False,
    **reading: Any,
) -> Generator[np.ndarray, None, None]:
    """Yield the integer class scores of ``source``, a batch of samples at a time.

    A log gives those of each window, as soon as it ends.
    Data on another scale than the training data is refused, unless ``any_scale`` is true.
    ``reading`` is as for `load_data`.
    """
    batch_size = _BATCH_SCORES // len(model.classes)
    with closing(stream_data(source, model, **reading)) as samples:
        head = next(samples)
        blocks = _screened(model, chain([head], samples), source, any_scale)
        # Bad data should be refused before a target takes its time to start.
        first = next(blocks)
        with open_target(target, model, port, board) as runner, progress(None, "Predicting") as bar:
            stream = None
            if model.hop and head.ndim == 2:
                stream = Stream(model, None if target == "sim" else runner)
            for inputs in chain([first], blocks):
                for start in range(0, len(inputs), batch_size):
                    batch = inputs[start : start + batch_size]
                    scores = stream.run(batch) if stream else runner.run(batch).scores
                    bar.update(len(scores))
                    if len(scores):
                        yield scores
            if stream:
                stream.check_answered()


def write_predictions(
    model: Model, batches: Iterable[np.ndarray], file: IO[bytes], *, scores: bool = False
) -> None:
    """Write CSV in UTF-8: a header, then for each sample its class and, if asked, its scores."""
    labels = [str(label) for label in model.classes.tolist()]
    # An apostrophe makes a spreadsheet show as text what it would otherwise run.
    cells = np.array([_cell("'" * bool(_FORMULA.match(text)) + text) for text in labels], object)
    names = [_cell(f"score_{label}") for label in labels] if scores else []
    header = ",".join(["prediction", *names]) + "\n"
    row_format = "%s" + ",%d" * len(names) + "\n"
    for batch in batches:
        rows = np.column_stack([cells[batch.argmax(axis=1)], batch[:, : len(names)]])
        file.write((header + row_format * len(rows) % tuple(rows.ravel())).encode())
        file.flush()
        header = ""


def _cell(text: str) -> str:
    line = io.StringIO()
    # Some spreadsheets also part cells at semicolons and tabs.
    quoting = csv.QUOTE_ALL if re.search("[;\t]", text) else csv.QUOTE_MINIMAL
    csv.writer(line, quoting=quoting).writerow([text])  # type: ignore[arg-type]
    return line.getvalue().removesuffix("\r\n")
