"""The types that the package's modules share."""

import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float32]
Shape: TypeAlias = tuple[int, ...]
StrPath: TypeAlias = str | os.PathLike[str]
Channel: TypeAlias = int | str | Sequence[int | str] | None


def floats(values: ArrayLike) -> Floats:
    """Returns `values` as the native module takes them, without a copy if they already are."""
    array: NDArray[Any] = np.asarray(values)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"expected an array of real numbers, not of {array.dtype}")
    array = np.ascontiguousarray(array, dtype=np.float32)
    return array if array.flags.aligned else array.copy()
