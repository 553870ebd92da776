"""Columns that would flatter a model, because they record the rows' order or restate the label.

Tables are often sorted by class, so a counter or a clock scores well and has learnt nothing.
"""

import re
from collections.abc import Iterator

import numpy as np

from lava_fixed_deploy.data.labels import distinct, name_key
from lava_fixed_deploy.data.samples import Data
from lava_fixed_deploy.data.values import FEW_LEVELS, is_number, kind_of

REMARK_NAME = re.compile(r"(remark|comment|note|description)s?")
_INDEX_NAME = re.compile(r"unnamed: \d+|index level \d+")
_IDENTIFIER_NAME = re.compile(r"(.+ )?(uu)?id|id .+|row ?names?")
_COUNTER_NAME = re.compile(
    r"(index|idx|row|sample|serial|record|obs|observation|case|subject|patient|participant"
    r"|s[lr]?(?= ?n))? ?(no|nr|number|#)?"
)
_CLOCK_NAME = re.compile(r"t|(date|time|datetime|time ?stamp)( \W?(s|ms|us|ns)\W?)?")
"""Like a counter's, these names can be a measurement's, so the values must agree."""
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d|\d{4})|\d\d?[- ]\w{3,9}[- ]\d{2,4}"
    r"|\d\d?:\d\d:\d\d([.,]\d+)?)([ T].*)?"
)
_LEAST_ROWS = 20
"""Fewer can fall into a pattern by chance."""
_LEAST_COUNTER_ROWS = 10
_MOST_NAMED_LEVELS = 10
_MOST_RARE_LEVELS = 50
_PROBED_ROWS = 1000
_LEAST_EPOCH = 1e7


def why_no_feature(name: str, cells: list[str], n_rows: int, *, first: bool) -> str | None:
    """What a column's name and the filled cells of its first ``n_rows`` are enough to show."""
    key = name_key(re.sub(r"(?<=[a-z])I[Dd]$", " id", name))
    if _INDEX_NAME.fullmatch(key):
        return "numbers the rows"
    if not cells:
        return None
    if all(_DATE.fullmatch(cell) for cell in cells):
        return "holds dates or times"
    n_distinct, text = len(set(cells)), kind_of(cells) == "category"
    if text and REMARK_NAME.fullmatch(key):
        return "holds remarks"
    varied = n_distinct == len(cells) or n_distinct > max(len(cells) / 2, _MOST_RARE_LEVELS)
    if text and varied and 2 * len(cells) > n_rows:
        return "names the rows"
    if _IDENTIFIER_NAME.fullmatch(key):
        fractions = sum(
            is_number(cell) and bool(re.search(r"[.,]\d*[1-9]", cell)) for cell in cells
        )
        # Where one subject has several rows, its number still gives its label away.
        if 2 * fractions <= len(cells) and n_distinct > min(0.8 * len(cells), _MOST_NAMED_LEVELS):
            return "names the rows"
    named_so = _COUNTER_NAME.fullmatch(key)
    if (named_so or first) and all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        numbers = list(map(int, cells))
        # Shuffling a table keeps its numbering distinct and in the first column.
        in_order = numbers == sorted(numbers) or (first and name != "NO")
        counting = numbers[0] < 2 and numbers == list(range(numbers[0], numbers[0] + len(cells)))
        if named_so and in_order and n_distinct == len(cells):
            return "numbers the rows"
        if counting and len(cells) >= _LEAST_COUNTER_ROWS:
            return "numbers the rows"
    return None


def find_leaks(data: Data) -> Iterator[tuple[str, str]]:
    """What only all of a column's values show: the names of columns to leave out, and why."""
    assert data.y is not None and data.feature_names is not None
    classes, labels = distinct(data.y)
    columns = zip(data.feature_names, data.numbers.T, strict=True)
    for place, (name, column) in enumerate(columns):
        present = ~np.isnan(column)
        values, y = (column, labels) if present.all() else (column[present], labels[present])
        levels = data.X[name].cat.categories if _is_text(data, name) else None
        if not len(values):
            yield name, "is empty"
        elif levels is not None and len(levels) == len(values):
            yield name, "holds text that never repeats"
        elif len(values) < _LEAST_ROWS:
            continue
        elif _restates(values, y, len(classes)):
            yield name, "restates the label"
        elif levels is not None:
            if _names_subjects(values, list(levels), name_key(name)):
                yield name, "records the order of the rows"
        elif _records_order(values, y, name_key(name), first=place == 0):
            yield name, "records the order of the rows"


def _is_text(data: Data, name: str) -> bool:
    return data.is_frame and data.X[name].dtype == "category"


def _restates(values: np.ndarray, y: np.ndarray, n_classes: int) -> bool:
    """Whether each class has one value, its own. A measurement that parts them has many."""
    of_class = np.full(n_classes, np.nan)
    for rows in slice(_PROBED_ROWS), slice(None):
        of_class[y[rows]] = values[rows]
        if (of_class[y[rows]] != values[rows]).any():
            return False
    told_apart = not np.isnan(of_class).any() and len(set(of_class)) == n_classes
    return told_apart and len(y) - np.bincount(y).max() >= _LEAST_ROWS / 4


def _names_subjects(codes: np.ndarray, levels: list[str], key: str) -> bool:
    """Whether text such as S01, S02, ... comes in one run for each."""
    if np.count_nonzero(np.diff(codes)) >= len(levels):
        return False
    numbered = len({re.sub(r"\d+", "0", level) for level in levels}) == 1
    return numbered and len(levels) > _most_levels(key)


def _most_levels(key: str) -> int:
    """A file may be sorted by a real feature that has this many levels."""
    return 4 if _IDENTIFIER_NAME.fullmatch(key) or _COUNTER_NAME.fullmatch(key) else FEW_LEVELS


def _records_order(values: np.ndarray, y: np.ndarray, key: str, *, first: bool) -> bool:
    """Whether values advance too evenly to be measurements, even sorted ones."""
    named_so = _most_levels(key) < FEW_LEVELS or bool(_CLOCK_NAME.fullmatch(key))
    probe = values[:_PROBED_ROWS]
    # A log may jump between recordings. A grid's coordinate starts again and again.
    if _even(np.diff(probe)) and _even(np.diff(values)):
        return named_so or 4 * len(np.unique(values)) > len(values)
    # Seconds since 1970, and dates such as 20240131, are huge beside their range.
    epoch = probe.min() > _LEAST_EPOCH and np.ptp(values) < values.min() / 2
    rising = any((sign * np.diff(probe) >= 0).all() for sign in (1, -1)) and any(
        (sign * np.diff(values) >= 0).all() for sign in (1, -1)
    )
    if not rising:
        shuffled = (first or epoch or named_so) and len(np.unique(probe)) == len(probe)
        return shuffled and _even(np.diff(np.sort(values)))

    starts = np.flatnonzero(np.diff(values, prepend=np.nan))
    steps, runs = np.abs(np.diff(values[starts])), np.diff(starts, append=len(values))
    if len(runs) <= _most_levels(key):
        return False
    whole = bool((values == values.round()).all())
    if epoch or _CLOCK_NAME.fullmatch(key) or (named_so and whole):
        return True
    if runs.max() == 1:
        # Numbers with rows taken out. Measurements that lay so close would often tie.
        return whole and len(values) > 2 * _LEAST_ROWS * np.median(steps)
    # Several rows for each subject or tick. A measurement's levels are unequally common.
    usual = np.median(runs)
    alike = usual > 1 and np.mean(runs == usual) > 0.8
    from_one = whole and values.min() % 100 == 1 and 5 * runs.min() > runs.max()
    changes = np.flatnonzero(np.diff(y)) + 1
    one_class_each = usual > 2 and np.isin(changes, starts).all() and len(changes) > len(runs) / 4
    return _even(steps) and bool(alike or from_one or one_class_each)


def _even(steps: np.ndarray) -> bool:
    """Of the steps between sorted measurements, only about a third are this near the usual one."""
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) < abs(usual) / 2) > 0.85)
