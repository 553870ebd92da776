"""Progress on standard error, for work that turns out to be long."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def progress(
    items: Iterable[Any] | None, task: str, *, total: int | None = None, unit: str = "sample"
) -> tqdm:
    """A bar that appears after a second, on a terminal only, and is wiped when the work ends."""
    return tqdm(items, desc=task, total=total, unit=unit, delay=1, leave=False, disable=None)
