"""What a setting may be. Each kind checks a value, reads one from text, and describes itself."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from lava_fixed.errors import LavaFixedError, check_choice, check_integer, check_number


class Whole(NamedTuple):
    low: int
    high: int

    def check(self, name: str, value: Any) -> None:
        check_integer(name, value, *self)

    def parse(self, text: str) -> int:
        return int(text)

    def __str__(self) -> str:
        return f"{self.low:,} to {self.high:,}"


class Number(NamedTuple):
    low: float
    high: float

    def check(self, name: str, value: Any) -> None:
        check_number(name, value, *self)

    def parse(self, text: str) -> float:
        return float(text)

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


class Choice(NamedTuple):
    words: Sequence[str]

    def check(self, name: str, value: Any) -> None:
        check_choice(name, value, self.words)

    def parse(self, text: str) -> str:
        return text

    def __str__(self) -> str:
        return ", ".join(self.words)


class Flag:
    def check(self, name: str, value: Any) -> None:
        # numpy's own truth values are not Python's.
        if not isinstance(value, bool) and getattr(value, "dtype", None) != "bool":
            raise LavaFixedError(f"{name} must be true or false, not {value!r}.")

    def parse(self, text: str) -> bool:
        import click

        return click.BOOL(text)

    def __str__(self) -> str:
        return "yes, no"


class Sizes(NamedTuple):
    """Whole numbers, one for each axis, written as ``9x1``. A single one serves every axis."""

    each: Whole
    examples: str
    words: Sequence[str] = ()

    def check(self, name: str, value: Any) -> None:
        if not (isinstance(value, str) and value in self.words):
            several = hasattr(value, "__len__") and not isinstance(value, str)
            for size in value if several else [value]:
                self.each.check(name, size)

    def parse(self, text: str) -> int | tuple[int, ...] | str:
        if text in self.words:
            return text
        sizes = tuple(int(size) for size in text.lower().replace(",", "x").split("x"))
        return sizes if len(sizes) > 1 else sizes[0]

    def __str__(self) -> str:
        return "".join(f"{word}, or " for word in self.words) + f"sizes such as {self.examples}"
