"""Tables, as people save them: from blocks of cells to samples."""

import itertools
import logging
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.data import values
from lava_fixed_deploy.data.cells import CellReader, text_blocks
from lava_fixed_deploy.data.convert import Converter, from_excel
from lava_fixed_deploy.data.labels import SUMMARIES, listed, two_spellings
from lava_fixed_deploy.data.layout import find_layout
from lava_fixed_deploy.data.leaks import find_leaks
from lava_fixed_deploy.data.samples import Data, Request, join, peek

_LAYOUT_CELLS = 50_000
_LAYOUT_ROWS = (50, 1000)
"""The least and the most rows that decide the layout."""
_LEAST_SUMMED_ROWS = 10
_TOTAL = re.compile(r"(?i)(grand )?totals?\b")
_TRUTH = "TRY_CAST(trim({0}) AS BOOLEAN)::DOUBLE"
_TEXT = "nfc_normalize(trim(coalesce({0}, '')))"
_EMPTY = "lower(trim(coalesce({0}, ''))) IN ('" + "', '".join(sorted(values.NO_NUMBER)) + "')"

log = logging.getLogger(__name__)


def read_table(
    file: IO[bytes], head: bytes, request: Request, convert: Converter | None
) -> Iterator[Data]:
    """For a model, a block at a time. For training at once, since leaks show only in the whole."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="lava-fixed-")))
        if convert:
            convert(file, scratch / "table.csv", request)
            file, head = peek(stack.enter_context((scratch / "table.csv").open("rb")))
            request = replace(request, encoding="utf-8")
            if convert is not from_excel:
                request = replace(request, header=1, decimal=None)
        blocks = text_blocks(file, head, request)
        first_block = next(blocks, "")
        if not first_block.strip():
            raise LavaFixedError(f"{request.name} is empty.")
        cells = CellReader(first_block, request, scratch, converted=bool(convert))
        stack.enter_context(closing(cells)).load(first_block)
        reader = _SampleReader(cells, request)
        samples = reader.read(itertools.chain([first_block], blocks))
        if request.model:
            yield from samples
        else:
            yield reader.for_training(join(samples, request.name))


def _any_filled(columns: list[int]) -> str:
    cells = ", ".join(f"c{column}" for column in columns)
    return f"regexp_matches(concat('', {cells}), '\\S')"


class _SampleReader:
    def __init__(self, cells: CellReader, request: Request) -> None:
        self.cells, self.request = cells, request
        n_rows = int(np.clip(_LAYOUT_CELLS // cells.n_columns, *_LAYOUT_ROWS))
        rows = cells.rows(0, n_rows + max(cells.n_titles, request.header or 0))
        self.layout = layout = find_layout(rows, cells.n_columns, request, ragged=cells.converted)
        if request.need_labels and layout.label is None:
            raise LavaFixedError(f"{request.name} has no label column. Name one with --label.")
        self.names = [layout.names[column] for column in layout.features]
        self.empty_text = {
            layout.features[place]: values.no_known_category(known)
            for place, known in request.categories.items()
        }
        """For each column of categories, the cells that count as empty."""
        self.sql = dict.fromkeys(self.empty_text, _TEXT)
        """How to read each feature that has shown a value."""
        numbers = {}
        for column in layout.features:
            if column not in self.sql and self._settle(column, layout.cells[column]):
                numbers[layout.names[column]] = layout.cells[column]
        self.number = (
            values.marked_number_sql(request.decimal)
            if request.decimal
            else values.number_sql(numbers, None if cells.converted else cells.mark, request.name)
        )
        self.n_samples = 0
        self.last_row: int | None = None
        """Of the samples in the block."""
        self.gap: str | None = None
        """Where a row of bare delimiters follows the samples so far."""

    def _settle(self, column: int, cells: list[str]) -> bool:
        """Choose how to read a column by its first filled ``cells``, and say if as numbers."""
        if not cells:
            return False
        kind = values.kind_of(cells)
        if kind == "category" and not self.request.model:
            self.sql[column], self.empty_text[column] = _TEXT, values.no_category(cells)
            if any(map(values.is_number, cells)):
                log.warning(
                    '%s: "%s" mixes numbers with text such as "%s", and is read as categories.',
                    self.request.name,
                    self.layout.names[column],
                    next(filter(values.is_word, cells))[:40],
                )
        else:
            self.sql[column] = _TRUTH if kind == "truth" else ""
        return not self.sql[column]

    def read(self, blocks: Iterator[str]) -> Iterator[Data]:
        for block in blocks:
            self.cells.load(block)
            if len(data := self._read_block()):
                if self.request.model and _TOTAL.search(
                    block.rstrip("\n ,;\t").rsplit("\n", 1)[-1]
                ):
                    self._check_caption()
                yield data
            if self.n_samples == self.request.limit:
                return

    def _read_block(self) -> Data:
        cells, layout, request = self.cells, self.layout, self.request
        start = max(layout.first_row - cells.rows_before, 0)
        if unsettled := [column for column in layout.features if column not in self.sql]:
            queries = [f"if({_EMPTY}, NULL, trim({{0}}))".format(f"c{c}") for c in unsettled]
            for column, found in zip(unsettled, cells.evaluate(queries), strict=True):
                self._settle(column, np.ma.compressed(found[start:])[: _LAYOUT_ROWS[1]].tolist())

        label = layout.label if request.read_labels else None
        tags = [column for column in (label, layout.group) if column is not None]
        forms = {c: self.sql.get(c) or self.number for c in layout.features}
        forms |= dict.fromkeys(tags, _TEXT)
        stray, short, *results = cells.evaluate(
            [
                _any_filled(layout.unnamed),
                f"c{layout.width - 1} IS NULL",
                *(sql.format(f"c{column}") for column, sql in forms.items()),
            ]
        )
        columns: dict[int, Any] = dict(zip(forms, results, strict=True))
        # Each fault is the rows that have it, and the column to blame if there is one.
        faults: list[tuple[np.ndarray, int | None]] = [(stray | short, None)]
        no_value, gapped = np.ones(len(stray), bool), []
        for column in layout.features:
            if column in self.empty_text:
                columns[column] = values.categorical(columns[column], self.empty_text[column])
                no_value &= columns[column].isna()
            else:
                columns[column] = np.ma.filled(columns[column], np.nan)
                no_value &= (missing := ~np.isfinite(columns[column]))
                gapped += [column] * bool(missing[start:].any())
        needed = tags if request.need_labels else []
        faults += [(columns[column] == "", column) for column in needed]

        wanted = np.arange(len(stray)) >= start
        if gapped or (no_value | short)[start:].any():
            is_filled, is_line, *is_empty = cells.evaluate(
                [
                    _any_filled(list(range(cells.n_columns))),
                    "c1 IS NOT NULL OR c0 = ''",
                    *(_EMPTY.format(f"c{column}") for column in gapped),
                ]
            )
            faults[1:1] = [
                (~np.isfinite(columns[column]) & ~empty, column)
                for column, empty in zip(gapped, is_empty, strict=True)
            ]
            bare = wanted & is_line & ~is_filled
            blank = wanted & ~is_line & ~is_filled
            wanted &= is_filled
        else:
            bare = blank = np.zeros_like(wanted)
        if request.limit:
            wanted &= wanted.cumsum() <= request.limit - self.n_samples
        faults.append((no_value, None))
        firsts = [(int((rows & wanted).argmax()), c) for rows, c in faults if (rows & wanted).any()]
        if firsts:
            raise self._fault(*min(firsts, key=lambda fault: fault[0]))
        self._check_gaps(bare, blank, wanted)
        self.n_samples += int(wanted.sum())
        self.last_row = int(np.flatnonzero(wanted)[-1]) if wanted.any() else None

        features = [columns[column][wanted] for column in layout.features]
        if self.empty_text:
            import pandas as pd

            features = [f.remove_unused_categories() if f.dtype != float else f for f in features]
            X = pd.DataFrame(dict(zip(self.names, features, strict=True)))
        else:
            X = np.stack(features).T
        y, groups = (None if c is None else columns[c][wanted] for c in (label, layout.group))
        names = tuple(self.names) if layout.needs_names or not request.model else None
        return Data(X, y, names, layout.label_name, groups)

    def _check_gaps(self, bare: np.ndarray, blank: np.ndarray, wanted: np.ndarray) -> None:
        """Passing over an empty sample would put each later answer beside the wrong row."""
        if self.request.need_labels:
            return
        below_a_sample = self.n_samples + wanted.cumsum() > 0
        # Some programs save an empty sample as no row at all, which is also how a spacer looks.
        for row in np.flatnonzero(blank & below_a_sample)[:1] if self.cells.converted else ():
            if wanted[row:].any():
                log.warning("%s is empty. Such rows get no answer.", self._where(row))
        gaps = np.flatnonzero(bare & below_a_sample)
        followed = wanted.any() if self.gap else len(gaps) and wanted[gaps[0] :].any()
        self.gap = self.gap or (self._where(gaps[0]) if len(gaps) else None)
        if followed:
            raise LavaFixedError(f"{self.gap} has no value at all. Fill it in or remove the row.")

    def _where(self, row: int) -> str:
        return f"{self.request.name}, row {self.cells.rows_before + row + 1:,}"

    def _fault(self, row: int, column: int | None) -> LavaFixedError:
        where, layout, [cells] = self._where(row), self.layout, self.cells.rows(row, 1)
        if column is not None:
            place = f'{where}, column "{layout.names[column]}"'
            if column in layout.features:
                return values.not_a_number(place, cells[column], self.request.decimal)
            option = "label" if column == layout.label else "group"
            return LavaFixedError(
                f"{place}: the {option} is empty. Fill it in, remove the row, or name another "
                f"column with --{option}."
            )
        if len(cells) < layout.width:
            return LavaFixedError(
                f"{where} has too few cells: {len(cells):,} of {layout.width:,}. Give an empty "
                "cell its delimiter too, or remove the row."
            )
        for stray in (c for c in layout.unnamed if c < len(cells) and cells[c]):
            return LavaFixedError(
                f'{where} has "{cells[stray][:40]}" in column {stray + 1}, which is outside the '
                "table. Name the column, or look for a stray delimiter."
            )
        return LavaFixedError(f"{where} has no value at all. Fill it in or remove the row.")

    def for_training(self, data: Data) -> Data:
        """``data`` without the columns that are no features, which are named."""
        layout, source = self.layout, self.request.name
        self._check_totals(data)
        left_out = {layout.names[column]: reason for column, reason in layout.left_out.items()}
        kept = {layout.names[column] for column in layout.kept}
        left_out |= {name: reason for name, reason in find_leaks(data) if name not in kept}
        for name, reason in left_out.items():
            advice = " --keep takes it back." * (reason != "is empty")
            log.warning('%s: leaving out "%s", which %s.%s', source, name, reason, advice)
        places = [place for place, name in enumerate(self.names) if name not in left_out]
        if not places:
            raise LavaFixedError(
                f"{source} has no feature once {listed(list(left_out))} is left out. Use --keep."
            )
        X, names = data.X, tuple(self.names[place] for place in places)
        text = {layout.names[column] for column in self.empty_text}.intersection(names)
        if data.is_frame:
            X = X[list(names)] if text else X[list(names)].to_numpy(float)
        elif len(names) < len(self.names):
            X = X[:, places]
        for name in sorted(text):
            if name not in kept and (twins := two_spellings(X[name].cat.categories)):
                raise LavaFixedError(
                    f'{source}, column "{name}": "{twins[0]}" and "{twins[1]}" look like one '
                    "category. Spell them alike, or --keep the column as it is."
                )
        # A model trained without a header needs names only to remember which columns it took.
        named = layout.needs_names or left_out or text
        return replace(data, X=X, feature_names=names if named else None, left_out=left_out)

    def _check_caption(self) -> None:
        """Refuse a row of totals at the end of a block, so that a model does not answer for it."""
        assert self.request.model is not None and self.last_row is not None
        known = set(self.request.model.classes.tolist()).union(*self.request.categories.values())
        for cell, above in zip(
            self.cells.rows(self.last_row, 1)[0], self.layout.cells, strict=False
        ):
            if _TOTAL.fullmatch(cell.rstrip(":")) and cell not in known and above.count(cell) < 2:
                raise self._sums_up(self.last_row)

    def _sums_up(self, row: int) -> LavaFixedError:
        return LavaFixedError(f"{self._where(row)} sums up the others. Remove it.")

    def _check_totals(self, data: Data) -> None:
        """Refuse a last row that sums up the others, by its caption or by its numbers."""
        if self.last_row is None:
            return
        captioned = False
        for column, cell in enumerate(self.cells.rows(self.last_row, 1)[0]):
            if re.sub(r"\W+$", "", cell).casefold() in SUMMARIES:
                name, is_text = self.layout.names[column], column in self.empty_text
                once = is_text and (data.X[name] == cell).sum() == 1
                captioned |= once or column in self.layout.left_out
        X = data.X.select_dtypes(float).to_numpy() if data.is_frame else data.X
        # No sum of positive numbers is less than they are, which spares adding up most tables.
        X = X[:, np.abs(X[-1]) > np.abs(np.nan_to_num(X[:-1][:1000])).max(axis=0, initial=0)]
        n_sums = (np.isclose(np.nansum(X[:-1], axis=0), X[-1]) & X[:-1].any(axis=0)).sum()
        if captioned or (n_sums > 1 and len(X) > _LEAST_SUMMED_ROWS):
            raise self._sums_up(self.last_row)
