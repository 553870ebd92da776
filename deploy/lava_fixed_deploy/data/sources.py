"""Opening a source of any kind. A file's kind comes from its first bytes, not from its name."""

import gzip
import io
import sys
import zlib
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from lava_fixed.errors import LavaFixedError, check_integer
from lava_fixed.limits import check_size
from lava_fixed.model import Model
from lava_fixed.plumbing.files import PathLike
from lava_fixed.plumbing.progress import progress
from lava_fixed_deploy.data import arrays, named
from lava_fixed_deploy.data.labels import model_labels, training_labels
from lava_fixed_deploy.data.samples import BLOCK_BYTES, MAX_DATA_BYTES, Data, Request


def load_data(
    source: PathLike,
    model: Model | None = None,
    *,
    label: str | None = None,
    ignore: Sequence[str] = (),
    limit: int | None = None,
    need_labels: bool = False,
    read_labels: bool = True,
    fitting: bool = False,
) -> Data:
    """Read all of ``source``: the name of a data set, a path, or ``-`` for standard input.

    Without a ``model`` the data are for training, and must have labels of two classes or more.
    With one, columns are put in its order, and ``y`` holds its classes, or is None where the source
    has no labels and ``need_labels`` is false, or where ``read_labels`` is false.

    ``label`` and ``ignore`` name columns of a table, or number them from 1. ``mnist`` means its
    test images when there is a model, unless ``fitting`` says that they are to be learnt from.
    """
    training = model is None
    need_labels |= training
    request = Request(
        _name(source), model, label, ignore, limit, read_labels or need_labels, need_labels
    )
    blocks, size = [], 0
    with progress(None, "Reading") as bar:
        for block in _read(source, request, fitting or training):
            size += block.X.nbytes
            check_size(f"bytes of samples in {request.name}", size, MAX_DATA_BYTES, "Use --limit.")
            blocks.append(block)
            bar.update(len(block))
    data = replace(blocks[0], X=np.concatenate([block.X for block in blocks]))
    if data.y is None or not request.read_labels:
        return replace(data, y=None)
    y = np.concatenate([block.y for block in blocks])
    where = request.name + (f', column "{data.label_name}"' if data.label_name else "")
    if training:
        return replace(data, y=training_labels(y, where, guessed=y.dtype == object and not label))
    return replace(data, y=model_labels(y, request, where))


def stream_data(
    source: PathLike, model: Model, *, label: str | None = None, limit: int | None = None
) -> Generator[np.ndarray, None, None]:
    """Yield the samples of ``source`` for ``model``, a few megabytes at a time, without labels."""
    for block in _read(source, Request(_name(source), model, label, limit=limit), fitting=False):
        yield block.X


def source_files(source: PathLike) -> list[Path]:
    """The user's files that reading ``source`` may open."""
    if source in named.NAMES:
        return []
    path = Path("/dev/stdin" if source == "-" else source)
    return [path, *filter(None, [arrays.idx_labels_path(path)])]


def check_source(source: PathLike) -> None:
    """Refuse a source that does not exist, and fetch one that has yet to be downloaded."""
    if source in named.MNIST_PARTS:
        named.mnist_images(str(source))
    elif source not in (*named.NAMES, "-") and not Path(source).exists():
        names = f" The named data sets are {', '.join(named.NAMES)}." * (not Path(source).suffix)
        raise LavaFixedError(f"Cannot read {source}: there is no such file.{names}")


def _name(source: PathLike) -> str:
    return "Standard input" if source == "-" else str(source)


def _read(source: PathLike, request: Request, fitting: bool) -> Iterator[Data]:
    """Blocks that hold at least one sample, up to the limit, in a shape that the model takes."""
    if request.limit is not None:
        check_integer("limit", request.limit, 1, sys.maxsize)
    if source == "mnist":
        source = "mnist-train" if fitting else "mnist-test"
    if source in named.BUNDLED:
        _refuse_column_options(request)
        blocks = iter([named.read_bundled(request)])
    else:
        path = named.mnist_images(str(source)) if source in named.MNIST_PARTS else source
        blocks = _read_file(path, replace(request, name=_name(path)))
    room = request.limit or sys.maxsize
    for block in filter(len, blocks):
        if request.model:
            try:
                request.model.rows(block.X)
            except LavaFixedError as error:
                raise LavaFixedError(f"{request.name}: {error}") from None
        yield block[:room]
        room -= len(block)
        if room <= 0:
            return


def _refuse_column_options(request: Request) -> None:
    if request.label is not None or request.ignore:
        raise LavaFixedError(f"--label and --ignore are for CSV files, and {request.name} is none.")


def _read_file(source: PathLike, request: Request) -> Iterator[Data]:
    check_source(source)
    path = Path(source)
    with ExitStack() as stack:
        file, head = _peek(
            sys.stdin.buffer if source == "-" else stack.enter_context(path.open("rb"))
        )
        try:
            if head.startswith(arrays.GZIP_MAGIC):
                file, head = _peek(gzip.GzipFile(fileobj=file))
            if head.startswith(arrays.ZIP_MAGIC):
                _refuse_column_options(request)
                yield from arrays.read_npz(path, request)
            elif head.startswith(arrays.IDX_MAGIC):
                _refuse_column_options(request)
                yield from arrays.read_idx(file, path, request)
            else:
                # Importing DuckDB takes a fifth of a second.
                from lava_fixed_deploy.data.table import read_table

                yield from read_table(file, head, request)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise LavaFixedError(f"{request.name} is damaged or cut short ({error}).") from error


def _peek(file: Any) -> tuple[IO[bytes], bytes]:
    """A stream like ``file``, and its first block. A pipe's own `peek` may give a single byte."""
    buffered = io.BufferedReader(file, BLOCK_BYTES)
    return buffered, buffered.peek()
