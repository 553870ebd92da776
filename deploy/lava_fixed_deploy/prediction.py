"""Predictions for a source of any length, on any target, in bounded memory."""

import csv
import io
import re
from collections.abc import Generator, Iterable
from contextlib import closing
from itertools import chain
from typing import IO

import numpy as np

from lava_fixed.model import Model
from lava_fixed.plumbing.files import PathLike
from lava_fixed.plumbing.progress import progress
from lava_fixed_deploy.data import stream_data
from lava_fixed_deploy.targets import open_target
from lava_fixed_hdl.boards import DEFAULT_BOARD

_BATCH_SCORES = 1 << 18
_FORMULA = re.compile(r"(?![-+][\d.]*$)[-+=@\t\r]")


def stream_scores(
    model: Model,
    source: PathLike,
    *,
    target: str = "sim",
    label: str | None = None,
    limit: int | None = None,
    port: str | None = None,
    board: str = DEFAULT_BOARD,
) -> Generator[np.ndarray, None, None]:
    """Yield the integer class scores of ``source``, a batch of samples at a time."""
    batch_size = _BATCH_SCORES // len(model.classes)
    with closing(stream_data(source, model, label=label, limit=limit)) as blocks:
        # Bad data should be refused before a target takes its time to start.
        first = next(blocks)
        with open_target(target, model, port, board) as runner, progress(None, "Predicting") as bar:
            for X in chain([first], blocks):
                for start in range(0, len(X), batch_size):
                    scores = runner.run(model.inputs(X[start : start + batch_size])).scores
                    bar.update(len(scores))
                    yield scores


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
