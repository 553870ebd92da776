"""How a table's columns, with their categories and empty cells, become features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.model import cells
from lava_fixed.model.cells import Names
from lava_fixed.model.scaler import Scaler
from lava_fixed.network import Layer
from lava_fixed.plumbing.arrays import check_shape, freeze_floats, read_only
from lava_fixed.plumbing.compiling import compiled

MAX_CATEGORIES = 64
"""So many of a column's categories, the commonest, get a feature each."""
_BLOCK_VALUES = 1 << 21
_LEAST_EMPTY_ROWS = 5
_CHANCE = 1e-6

DEFINITION = (
    "An empty cell takes its column's typical value. Then, in the order of features: a number is "
    "the cell itself; a category is 1 if the cell's text, trimmed and in Unicode NFC, is that "
    "category, else 0; empty is 1 if the cell was empty, else 0."
)


@dataclass(frozen=True, eq=False)
class Columns:
    """What training learnt about each column.

    The features are the columns of numbers, in order. Then, column by column, come a feature for
    each of its commonest categories, and one that marks an empty cell if training saw any.

    `read` gives a table's *values*: its numbers, the codes of its categories, and NaN.
    """

    empty_share: np.ndarray
    """(n_columns,): of the training samples."""
    typical: np.ndarray | None = None
    """(n_columns,): the number that an empty cell takes. Without it, empty cells are refused."""
    faint: np.ndarray | None = None
    """(n_columns,): magnitudes that every training sample was well above, in half its columns."""
    categories: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """For each column of text, all that training saw, commonest first. A code is a place here."""

    def __post_init__(self) -> None:
        for name in ("empty_share", "typical", "faint"):
            if getattr(self, name) is not None:
                freeze_floats(self, name, 1)
                check_shape(f"The columns' {name}", getattr(self, name), self.empty_share.shape)
        learnt = self.categories or self.empty_share.any() or self.typical is not None
        if learnt and (self.typical is None or self.faint is None):
            raise LavaFixedError("Columns that were learnt need typical and faint values.")
        for place, known in self.categories.items():
            if place not in range(len(self)) or not all(isinstance(text, str) for text in known):
                raise LavaFixedError("Categories must be text, and belong to a column.")

    def __len__(self) -> int:
        return len(self.empty_share)

    @property
    def usually_empty(self) -> np.ndarray:
        return self.empty_share > 0.5

    def needed(self, n_samples: int) -> np.ndarray:
        """Whether each column must have a value among so many samples, short of a freak."""
        unlikely = self.empty_share**n_samples < _CHANCE
        return unlikely & ~self.usually_empty & (n_samples >= _LEAST_EMPTY_ROWS)

    @cached_property
    def numeric(self) -> np.ndarray:
        """The columns of numbers."""
        return np.delete(np.arange(len(self)), list(self.categories))

    @cached_property
    def _marks(self) -> np.ndarray:
        """(column, first feature, n_categories, n_features) of each with features of 0 or 1."""
        marks, first = [], len(self.numeric)
        for place in sorted({*self.categories, *np.flatnonzero(self.empty_share).tolist()}):
            n_categories = min(len(self.categories.get(place, ())), MAX_CATEGORIES)
            n_marks = n_categories + bool(self.empty_share[place])
            marks.append((place, first, n_categories, n_marks))
            first += n_marks
        return np.array(marks, np.int64).reshape(-1, 4)

    @cached_property
    def n_features(self) -> int:
        return len(self.numeric) + int(self._marks[:, 3].sum())

    @cached_property
    def are_features(self) -> bool:
        """Whether each column is one feature, and there are no others."""
        return not len(self._marks)

    @property
    def constant_marks(self) -> list[int]:
        """The features of 0 or 1 that were always 1 in training."""
        return [
            first
            for place, first, n_categories, _ in self._marks.tolist()
            if n_categories == 1 or self.empty_share[place] == 1
        ]

    @cached_property
    def _codes(self) -> dict[int, dict[str, float]]:
        return {
            place: {text: float(code) for code, text in enumerate(known)}
            for place, known in self.categories.items()
        }

    def read(self, X: Any, names: Names = None) -> np.ndarray:
        """The values, (n_samples, n_columns), of a frame or an array with these columns."""
        if type(X) is np.ndarray and X.dtype.kind in "fiub" and not self.categories:
            return X
        columns = cells.split(X)
        if not self.categories and cells.are_plain_numbers(columns):
            # Spares a copy, and keeps bytes as they are.
            return X.to_numpy(np.result_type(*{column.dtype for column in columns}))
        values = np.empty(X.shape)
        for place, column in enumerate(columns):
            if place in self.categories:
                cells.write_codes(column, self._codes[place], values, place)
            else:
                values[:, place] = cells.numbers(column, cells.column_name(place, names))
        return values

    def features(self, values: np.ndarray) -> np.ndarray:
        """(n_samples, n_features), with nothing empty. They are ``values`` itself if possible."""
        if self.are_features:
            return self._numbers(values)
        marks = np.zeros((len(values), self.n_features), np.uint8)
        self._mark(values, np.ones(self.n_features, np.uint8), marks)
        features = marks.astype(float)
        features[:, : len(self.numeric)] = self._numbers(values)
        return features

    def inputs(self, values: np.ndarray, scaler: Scaler) -> np.ndarray:
        """What ``scaler`` makes of the `features`, which are never held as floats."""
        inputs = np.zeros((len(values), self.n_features), np.uint8)
        step = _BLOCK_VALUES // len(self) + 1
        for block in (slice(start, start + step) for start in range(0, len(values), step)):
            if len(self.numeric):
                inputs[block, : len(self.numeric)] = scaler.transform(self._numbers(values[block]))
            if not self.are_features:
                self._mark(values[block], scaler.inputs_for_one, inputs[block])
        return inputs

    def _numbers(self, values: np.ndarray) -> np.ndarray:
        numbers = values.take(self.numeric, axis=1) if self.categories else values
        if self.typical is None or numbers.dtype.kind != "f":
            return numbers
        empty = np.isnan(numbers)
        return np.where(empty, self.typical[self.numeric], numbers) if empty.any() else numbers

    def _mark(self, values: np.ndarray, ones: np.ndarray, features: np.ndarray) -> None:
        _mark(read_only(values, np.float64), self._marks, ones, features)

    def feature_entries(self) -> list[dict[str, Any]]:
        """Where each feature comes from."""
        entries = [{"column": place, "kind": "number"} for place in self.numeric.tolist()]
        for place, _, n_categories, n_marks in self._marks.tolist():
            known = self.categories.get(place, ())[:n_categories]
            entries += [{"column": place, "kind": "category", "category": text} for text in known]
            entries += [{"column": place, "kind": "empty"}] * (n_marks - n_categories)
        return entries

    def describe(self) -> dict[str, Any] | None:
        """For exports, as plain JSON."""
        if self.typical is None:
            return None
        typical = self.typical.tolist()
        for place, known in self.categories.items():
            typical[place] = known[0] if known else None
        return {"definition": DEFINITION, "typical": typical, "features": self.feature_entries()}


def flat(X: Any, columns: Columns, layer: Layer, image_shape: tuple[int, ...] | None) -> Any:
    """An array or a frame as (n_samples, n_columns), once its shape is seen to match."""
    if X.ndim == 2 and X.shape[1] == len(columns):
        return X
    if columns.are_features:
        return layer.flatten(np.asarray(X), image_shape)
    raise LavaFixedError(
        f"The model takes samples of shape {(len(columns),)}, and these have {X.shape[1:]}."
    )


@compiled
def _mark(values: np.ndarray, marks: np.ndarray, ones: np.ndarray, out: np.ndarray) -> None:
    for sample in range(len(values)):
        for mark in range(len(marks)):
            place, first, n_categories = np.uint32(marks[mark, 0]), marks[mark, 1], marks[mark, 2]
            code = values[sample, place]
            if np.isnan(code):
                code = 0.0  # The commonest category.
                if marks[mark, 3] > n_categories:
                    out[sample, first + n_categories] = ones[first + n_categories]
            if 0 <= code < n_categories:
                feature = np.uint32(first + int(code))
                out[sample, feature] = ones[feature]
