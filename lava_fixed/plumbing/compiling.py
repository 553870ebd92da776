"""How this package's kernels are compiled."""

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

COMPILING = "Compiling for this machine. Later runs start at once.\n"
_IMPORT = re.compile(rb"^from ((?:lava_fixed|photonic_sim)[\w.]*) import (\w*)", re.MULTILINE)
_kernels: list[Any] = []


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first use, keep the result on disk, and run without the GIL."""
    kernel = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # Numba raises where neither the package's folder nor the user's cache can be written.
    with suppress(RuntimeError):
        kernel.enable_caching()
        # Numba would notice a change to the kernel's own file alone, not to what that imports.
        kernel._cache._cache_file._source_stamp = _source_stamp(function.__module__)
    _kernels.append(kernel)
    return kernel


def compiled_floats(function: Callable[..., Any]) -> Any:
    """As `compiled`, with float sums taken in whatever fixed order suits the processor."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})


@cache
def _source_stamp(module: str) -> bytes:
    """A hash of the module's source, and of all of ours that it imports, however indirectly."""
    digest, names = hashlib.sha256(), [module]
    for name in names:
        source = Path(str(sys.modules[name].__file__)).read_bytes()
        digest.update(source)
        for package, first in _IMPORT.findall(source):
            for imported in (package.decode(), f"{package.decode()}.{first.decode()}"):
                if imported in sys.modules and imported not in names:
                    names.append(imported)
    return digest.digest()


@cache
def _announce() -> None:
    sys.stderr.write(COMPILING)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"] in _kernels:
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
