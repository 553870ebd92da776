"""What cells mean: a number, a category, or nothing."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from lava_fixed.errors import LavaFixedError
from lava_fixed.model.cells import FEW_LEVELS, NO_CATEGORY, NO_NUMBER

Kind = Literal["number", "truth", "category"]

_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|[.,]\d+)(e[-+]?\d+)?|true|false", re.IGNORECASE)
_QUANTITY = re.compile(
    r"(\W*|np\.\w+\(|[A-Z]{3} )\d[\d.,'\u2019\s]*([^\d\s]{0,8}[23]?(\s\D{1,4})?|(±|\+/-).*)"
)
"""A number with a sign, a unit or an error, such as $5 or 12 kg: a faulty feature, not a name."""
_GROUPED = r"[-+]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?"
_THOUSANDS = {".": _GROUPED % (",", r"\."), ",": _GROUPED % (r"\.", ",")}
"""For each decimal mark, a number whose thousands are parted by the other mark."""
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def is_number(cell: str) -> bool:
    """Whether a cell is meant as a number, with either decimal mark. DuckDB reads its value."""
    return cell.isdecimal() or _NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return not is_number(cell) and cell.lower() not in NO_NUMBER


def filled(cells: Iterable[str]) -> list[str]:
    return [cell for cell in cells if cell.lower() not in NO_NUMBER]


def kind_of(cells: list[str]) -> Kind:
    """What a column holds, by its filled ``cells``. A slip among numbers makes no categories."""
    distinct = set(cells)
    if {cell.lower() for cell in distinct} <= {"true", "false"}:
        return "truth"
    words = {cell for cell in distinct if not is_number(cell)}
    if not words:
        return "number"
    names = {word for word in words if not _QUANTITY.fullmatch(word)}
    n_measured = len(distinct) - len(names)
    if not n_measured or len(names) > max(n_measured, 1) or len(names) > FEW_LEVELS:
        return "category"
    # Levels such as 2, 4 and "more", or "36 months" and "60 months": few, and all of them recur.
    recurring = sum(cell in words for cell in cells) > max(2 * len(words), len(cells) / 20)
    few = n_measured <= min(FEW_LEVELS, len(cells) / 3)
    return "category" if recurring and few else "number"


def no_category(cells: list[str]) -> set[str]:
    """The spellings of an empty cell in a column of categories. Beside EU or ZA, NA is a place."""
    codes = cells and all(re.fullmatch("[A-Z]{2,4}", cell) for cell in cells)
    return NO_CATEGORY - {"NA"} if codes and min(map(len, cells)) == 2 else NO_CATEGORY


def no_known_category(known: Sequence[str]) -> set[str]:
    return NO_CATEGORY - set(known)


def categorical(cells: np.ndarray, empty: set[str]) -> Any:
    import pandas as pd

    column = pd.Categorical(cells)
    return column.remove_categories(sorted(empty.intersection(column.categories)))


def number_sql(columns: dict[str, list[str]], delimiter: str | None, source: str) -> str:
    """SQL for the number in a cell ``{0}``, or NULL. A table has one decimal mark throughout.

    ``columns`` hold the first cells of numbers. ``delimiter`` is None for a converted file.
    """
    distinct = {name: set(cells) for name, cells in columns.items()}
    marked = [c for c in set().union(*distinct.values()) if ("." in c or "," in c) and is_number(c)]
    plain = [c for c in marked if not any(re.fullmatch(form, c) for form in _THOUSANDS.values())]
    for name, cells in distinct.items() if marked and not plain and delimiter else ():
        if cell := min(filter(_EITHER_WAY.fullmatch, cells), default=None):
            # Semicolons part the cells where the comma is the decimal mark.
            unusual = ("," in cell) != (delimiter == ";")
            if unusual or any(other.isdecimal() and len(other) == 3 for other in cells):
                raise two_readings(f'{source}, column "{name}"', cell)
    if any("," in cell for cell in plain or (marked if delimiter == ";" else [])):
        return "TRY_CAST(translate({0}, ',.', '.,') AS DOUBLE)"
    if delimiter == ";" and not marked:
        return "TRY_CAST(if({0} LIKE '%.___', NULL, replace({0}, ',', '.')) AS DOUBLE)"
    return "TRY_CAST({0} AS DOUBLE)"


def marked_number_sql(decimal: str) -> str:
    """As `number_sql`, where the user has named the mark. The other may then part thousands."""
    grouped = _THOUSANDS[decimal].replace("{", "{{").replace("}", "}}")
    text = "{0}" if decimal == "." else "translate({0}, ',.', '.,')"
    return (
        f"TRY_CAST(if(regexp_full_match(trim({{0}}), '{grouped}'), replace({text}, ',', ''), "
        f"{text}) AS DOUBLE)"
    )


def two_readings(place: str, cell: str) -> LavaFixedError:
    return LavaFixedError(
        f'{place}: "{cell[:40]}" can be read in two ways. Name the decimal mark, with '
        '--decimal "." or --decimal ",".'
    )


def not_a_number(place: str, cell: str, decimal: str | None) -> LavaFixedError:
    if not decimal and re.fullmatch(r"[-+]?(\d+[.,]\d+|[1-9]\d{0,2}([.,]\d{3})+[.,]\d+)", cell):
        return two_readings(place, cell)
    return LavaFixedError(
        f'{place}: "{cell[:40]}" is not a number. Correct it, empty the cell, or --ignore the '
        "column."
    )
