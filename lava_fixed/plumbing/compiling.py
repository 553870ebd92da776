"""How this package's kernels are compiled."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core import event

_kernels: list[Any] = []


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    kernel = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises where neither the package's folder nor the user's cache can be written.
    with suppress(RuntimeError):
        kernel.enable_caching()
    _kernels.append(kernel)
    return kernel


def compiled_floats(function: Callable[..., Any]) -> Any:
    """As `compiled`, with float sums taken in whatever fixed order suits the processor."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})


@cache
def _announce() -> None:
    print("Compiling for this machine. Later runs start at once.", file=sys.stderr)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"] in _kernels:
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
