"""Which of a table's columns are features, which is the label, and which are neither."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high, median_low
from string import digits

from lava_fixed.errors import LavaFixedError
from lava_fixed_deploy.data.header import Row, extent, find_header
from lava_fixed_deploy.data.labels import listed, name_key, spelling_key
from lava_fixed_deploy.data.leaks import REMARK_NAME, why_no_feature
from lava_fixed_deploy.data.samples import Request
from lava_fixed_deploy.data.values import filled, is_number

_LABEL_NAME = re.compile(r"label|target|class")
_PLACE_NAME = re.compile(r"column (\d+)")
_LEAST_PIXELS = 64


@dataclass(frozen=True)
class Layout:
    first_row: int
    """Of the samples, from 0."""
    names: list[str]
    """Of all the columns. Without a header they are ``column 1``, ``column 2``, ..."""
    cells: list[list[str]]
    """The first filled cells of each column."""
    width: int
    """The cells that a row must have."""
    features: list[int]
    label: int | None
    group: int | None
    kept: list[int]
    left_out: dict[int, str]
    """Why training passes over a column that the user did not ask it to."""
    needs_names: bool
    """Whether the features are more than the columns of a table without a header, in order."""

    @property
    def label_name(self) -> str | None:
        return None if self.label is None else self.names[self.label]

    @property
    def unnamed(self) -> list[int]:
        """Columns that must stay empty."""
        return [column for column, name in enumerate(self.names) if not name]


def find_layout(rows: list[Row], n_columns: int, request: Request, *, ragged: bool) -> Layout:
    """Work out a table's layout from its first ``rows``, which may be short if ``ragged``."""
    table = _Table(rows, n_columns, request, ragged)
    label = None if request.label is None else table.find(request.label, "--label")
    group, kept = None, []
    if request.model is None:
        group = None if request.group is None else table.find(request.group, "--group")
        kept = [table.find(name, "--keep") for name in request.keep]
        aside = {group, *(table.find(name, "--ignore") for name in request.ignore)}
        label = table.last_column(aside) if label is None else label
        for column in kept + [label] * (label == group):
            if column in aside:
                raise LavaFixedError(f'Two options disagree about "{table.names[column]}".')
        features = table.training_features({label, *aside}, label, kept)
        if request.label is None:
            table.check_last_is_label(label, features)
    else:
        features, label = table.model_columns(label)
    # People leave off a remark that they do not have, and its delimiter with it.
    needed = [c for c in table.columns if not REMARK_NAME.fullmatch(name_key(table.names[c]))]
    return Layout(
        table.first_row,
        table.names,
        table.cells,
        1 if ragged else max(needed + features) + 1,
        features,
        label,
        group,
        kept,
        table.left_out,
        table.has_header or len(features) + 1 < len(table.columns),
    )


def match_names(names: Sequence[str], wanted: Sequence[str], source: str) -> list[int]:
    """The place of each of ``wanted`` in ``names``: as spelt or, failing that, by `name_key`."""
    exact: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    spoken_for = set(wanted)
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
        if name not in spoken_for:
            loose.setdefault(name_key(name), []).append(place)
    found = {name: exact.get(name) or loose.get(name_key(name), []) for name in wanted}
    if missing := [name for name in wanted if not found[name]]:
        raise LavaFixedError(
            f"{source} lacks {len(missing):,} of the model's columns: {listed(missing)}. "
            f"It has {listed([name for name in names if name])}."
        )
    uses = Counter(places[0] for places in found.values())
    if twice := [name for name, places in found.items() if len(places) * uses[places[0]] > 1]:
        raise LavaFixedError(f'{source} has more than one column like "{twice[0]}". Rename one.')
    return [found[name][0] for name in wanted]


class _Table:
    """A table's first rows, split into header and body."""

    def __init__(self, rows: list[Row], n_columns: int, request: Request, ragged: bool) -> None:
        self.request = request
        if not any(map(any, rows)):
            raise LavaFixedError(f"{request.name} is empty.")
        padded = [row + [""] * (n_columns - len(row)) for row in rows]
        start, self.has_header = find_header(padded, request)
        self.first_row = start + self.has_header
        self.body = list(filter(any, padded[self.first_row :]))
        if not self.body:
            raise LavaFixedError(f"{request.name} has no rows below its header.")
        self.cells = [filled(column) for column in zip(*self.body, strict=True)]
        lengths = [len(row) for row in rows[self.first_row :] if any(row)]
        if self.has_header:
            self.names = [unicodedata.normalize("NFC", name) for name in padded[start]]
            self.names[0] = self.names[0].removeprefix("# ")  # As numpy.savetxt writes a header.
            if not ragged and self._has_row_names(len(rows[start]), lengths):
                self.names = ["", *self.names[:-1]]
            if not self.names[0] and self.cells[0]:
                self.names[0] = "Unnamed: 0"  # As pandas calls it.
        else:
            ends = [extent(row) for row in self.body]
            # Last cells may be empty, but a delimiter that ends every line starts no column.
            width = max(ends) if ragged else min(median_high(lengths), max(ends))
            if request.model and width < request.n_columns <= median_high(lengths):
                width = request.n_columns
            self.names = [f"column {n + 1}" if n < width else "" for n in range(n_columns)]
        self.columns = [column for column, name in enumerate(self.names) if name]
        self.left_out: dict[int, str] = {}

    def _has_row_names(self, n_names: int, lengths: list[int]) -> bool:
        """R writes a header that is one name short, over a first column that never repeats."""
        first = self.cells[0]
        measured = any(is_number(cell) and not cell.isdecimal() for cell in first)
        one_short = median_low(lengths) == n_names + 1 and bool(self.cells[n_names])
        return one_short and len(set(first)) == len(self.body) and not measured

    def find(self, wanted: str, option: str) -> int:
        """The column that ``wanted`` names, or numbers from 1."""
        if name_key(wanted) in [name_key(self.names[column]) for column in self.columns]:
            return match_names(self.names, [wanted], self.request.name)[0]
        if wanted.isdecimal() and int(wanted) - 1 in self.columns:
            return int(wanted) - 1
        raise LavaFixedError(
            f'{self.request.name} has no column "{wanted}" for {option}. '
            f"It has {listed([self.names[column] for column in self.columns])}."
        )

    def last_column(self, aside: set[int | None]) -> int:
        columns = [column for column in self.columns if column not in aside]
        if len(columns) < 2:
            raise LavaFixedError(
                f"{self.request.name} needs a column of features and a column of labels, parted by "
                "commas, semicolons, tabs or spaces."
            )
        return columns[-1]

    def training_features(self, taken: set[int | None], label: int, kept: list[int]) -> list[int]:
        source, features = self.request.name, []
        for column in (column for column in self.columns if column not in taken):
            if column not in kept and (reason := self._why_no_feature(column)):
                self.left_out[column] = reason
            else:
                features.append(column)
        if not features:
            reasons = [f'"{self.names[column]}" {why}' for column, why in self.left_out.items()]
            advice = f": {reasons[0]}. --keep takes it back" if reasons else ""
            raise LavaFixedError(f"{source} has no feature besides its label{advice}.")
        uses = Counter(self.names[column] for column in (*features, label))
        if twice := [name for name, count in uses.items() if count > 1]:
            raise LavaFixedError(f'{source} has more than one column "{twice[0]}". Rename one.')
        return features

    def check_last_is_label(self, last: int, features: list[int]) -> None:
        """Refuse a table such as ``label,pixel1,pixel2``, whose last column is another feature."""
        name, stem = self.names[last], self.names[last].rstrip(digits)
        if _LABEL_NAME.fullmatch(name_key(name)):
            return
        in_series = stem != name and stem == self.names[features[-1]].rstrip(digits)
        n_values = len(set(self.cells[last]))
        for column in (c for c in features if _LABEL_NAME.fullmatch(name_key(self.names[c]))):
            levels = set(self.cells[column])
            if len({(row[column], row[last]) for row in self.body}) == len(levels) == n_values:
                continue  # Either will do, since the other restates it.
            if in_series or 1 < len(levels) < n_values or not all(map(is_number, levels)):
                raise LavaFixedError(
                    f'{self.request.name}: the label could be "{self.names[column]}" or the last '
                    f'column, "{name}". Name it with --label.'
                )

    def model_columns(self, label: int | None) -> tuple[list[int], int | None]:
        """The model's features in its own order, and the label if there is one."""
        model, source = self.request.model, self.request.name
        assert model is not None
        wanted, n_features = model.feature_names, self.request.n_columns
        aside = {
            column
            for name in filter(None, [*self.request.ignore, self.request.group])
            for column in self.columns
            if name_key(name) in (name_key(self.names[column]), str(column + 1))
        }
        if wanted and self._goes_by_name(wanted, label, aside):
            features = match_names(self.names, wanted, source)
            if label in features:
                raise LavaFixedError(
                    f'{source}: the model takes "{self.names[label]}" as an input.'
                )
            label = self._named_label(features) if label is None else label
            last = self.columns[-1]
            guess = label is None and last not in features and self._n_classes_in(last)
            return features, last if guess else label

        if label is None and self.has_header:
            label = self._named_label([])
        features = [column for column in self.columns if column != label]
        if len(features) > n_features:
            features = [column for column in features if column not in aside]
        if len(features) > n_features:
            features = [c for c in features if self.cells[c] and not self._why_no_feature(c)]
        if label is None and len(features) == n_features + 1:
            label = self._extra_label(features)
            features = [column for column in features if column != label]
        if len(features) != n_features:
            advice = " If one is the label, name it with --label." * (len(features) > n_features)
            raise LavaFixedError(
                f"{source} has {len(features):,} columns of inputs, and the model takes "
                f"{n_features:,}.{advice}"
            )
        if label is None and self._looks_like_labels(features[-1]):
            raise LavaFixedError(
                f"{source} has {n_features - 1:,} columns besides its label, and the model takes "
                f"{n_features:,}."
            )
        return features, label

    def _goes_by_name(self, wanted: Sequence[str], label: int | None, aside: set[int]) -> bool:
        """Names such as ``column 2`` hold only while the columns stand as they did in training."""
        assert self.request.model is not None
        names = [*wanted, self.request.model.label_name or ""]
        places = [int(match[1]) for match in map(_PLACE_NAME.fullmatch, names) if match]
        if len(places) < len(names):
            return self.has_header or set(wanted) <= set(self.names)
        if not set(wanted) <= set(self.names):
            return False
        last = self.columns[-1]
        if self.has_header or last + 1 >= max(places):
            return True
        # The label is gone, or else a column that was left out is, and the label has moved up.
        if label is not None or aside:
            return False
        if self._n_classes_in(last) and not any(map(self._why_no_feature, self.columns[:-1])):
            raise LavaFixedError(
                f"{self.request.name} has no header, and fewer columns than the training table. If "
                f"column {last + 1} is the label, give --label {last + 1}. If not, --ignore the "
                "columns that training left out."
            )
        return True

    def _named_label(self, features: list[int]) -> int | None:
        assert self.request.model is not None
        others = sorted(set(self.columns) - set(features))
        for key in name_key(self.request.model.label_name or "label"), "label":
            for column in others:
                if name_key(self.names[column]) == key:
                    return column
        return None

    def _extra_label(self, columns: list[int]) -> int | None:
        """Of one column too many: the one that was the label in training, the last or the first."""
        place = self._named_label([])
        if place is None:
            first, last = self._n_classes_in(columns[0]), self._n_classes_in(columns[-1])
            # An image's last pixel is mostly 0, which is also a class.
            could_be_last = last and len(columns) <= _LEAST_PIXELS
            place = columns[0 if first > last and not could_be_last else -1]
        return place if self._n_classes_in(place) else None

    def _n_classes_in(self, column: int) -> int:
        """How many of the model's classes a column holds; 0 if it mostly holds something else."""
        assert self.request.model is not None
        classes = set(map(spelling_key, self.request.model.classes.tolist()))
        found = [key for key in map(spelling_key, self.cells[column]) if key in classes]
        return len(set(found)) if 2 * len(found) > len(self.cells[column]) else 0

    def _looks_like_labels(self, column: int) -> bool:
        """Whether a column holds only classes, and the model's last input was seen to hold more."""
        model = self.request.model
        assert model is not None
        cells = set(self.cells[column])
        if (known := model.categories.get(model.n_columns - 1)) is not None:
            return bool(self._n_classes_in(column)) and cells.isdisjoint(known)
        if not 1 < self._n_classes_in(column) == len(cells):
            return False
        knots = model.scaler.knots[: len(model.columns.numeric)][-1]
        return not all(cell.isdecimal() and knots[0] <= int(cell) <= knots[-1] for cell in cells)

    def _why_no_feature(self, column: int) -> str | None:
        first = column == 0 and len(self.columns) > 2
        return why_no_feature(self.names[column], self.cells[column], len(self.body), first=first)
