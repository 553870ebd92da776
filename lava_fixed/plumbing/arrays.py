"""Checked integers and read-only arrays for frozen dataclasses."""

from typing import Any

import numpy as np

from lava_fixed.errors import LavaFixedError, check_integer


def freeze_integer(owner: Any, field: str, low: int, high: int, name: str | None = None) -> None:
    """Replace a field by a checked Python int, since numpy's own would wrap in the bounds."""
    value = getattr(owner, field)
    check_integer(name or field, value, low, high)
    object.__setattr__(owner, field, int(value))


def freeze_integers(owner: Any, field: str, ndim: int, bits: int, dtype: type) -> None:
    """Replace a field by a read-only copy, once it is seen to hold signed ``bits``-bit integers."""
    values = _with_dimensions(owner, field, ndim, "iu", "integers")
    low, high = -(1 << bits - 1), (1 << bits - 1) - 1
    if int(values.min()) < low or int(values.max()) > high:
        raise LavaFixedError(
            f"{type(owner).__name__}.{field} must lie from {low:,} to {high:,}, "
            f"not from {values.min():,} to {values.max():,}."
        )
    _store(owner, field, values, dtype)


def freeze_floats(owner: Any, field: str, ndim: int) -> None:
    """Replace a field by a read-only float64 copy, once it is seen to be finite."""
    values = _with_dimensions(owner, field, ndim, "iuf", "numbers")
    if not np.isfinite(values).all():
        raise LavaFixedError(f"{type(owner).__name__}.{field} must be finite.")
    _store(owner, field, values, np.float64)


def check_shape(name: str, values: np.ndarray, shape: tuple[int, ...]) -> None:
    if values.shape != shape:
        raise LavaFixedError(f"{name} must have shape {shape}, not {values.shape}.")


def read_only(values: np.ndarray, dtype: type) -> np.ndarray:
    """For a kernel, which numba would compile again for each layout and for writable arrays."""
    view: np.ndarray = np.ascontiguousarray(values, dtype).view()
    view.setflags(write=False)
    return view


def _with_dimensions(owner: Any, field: str, ndim: int, kinds: str, noun: str) -> np.ndarray:
    values = np.asarray(getattr(owner, field))
    if values.dtype.kind not in kinds or values.ndim != ndim or values.size == 0:
        raise LavaFixedError(
            f"{type(owner).__name__}.{field} must be a {ndim}-dimensional array of {noun}, "
            f"not {values.dtype} of shape {values.shape}."
        )
    return values


def _store(owner: Any, field: str, values: np.ndarray, dtype: type) -> None:
    copy: np.ndarray = np.array(values, dtype=dtype, order="C")
    copy.flags.writeable = False
    object.__setattr__(owner, field, copy)
