"""Integer samples, which may be a sound card's or a logger's counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from corehum._native import Error

# The bits and the zero level of PCM, by the kind and size of the type that `scipy.io.wavfile` gives it.
_FORMATS = {("u", 1): (8, 128), ("i", 1): (8, 0), ("i", 2): (16, 0), ("i", 4): (32, 0)}


class Pcm:
    """A sound card's samples. It can stand wherever an array of samples can, and is scaled to ±1 as a WAV file is.

    Args:
        samples: An array of `uint8`, `int8`, `int16` or `int32`, or of floats that are scaled already.

    Attributes:
        bits: The width of the integers, or `None` for floats.
    """

    bits: int | None

    def __init__(self, samples: ArrayLike) -> None:
        self._samples = array = np.asarray(samples)
        self.bits, self._zero = _FORMATS.get((array.dtype.kind, array.itemsize), (None, 0))
        if self.bits is None and array.dtype.kind != "f":
            raise Error(f"a sound card's samples are uint8, int8, int16, int32 or floats, not {array.dtype}")

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        scaled = np.subtract(self._samples, self._zero, dtype=np.float32)
        scaled *= 2.0 ** (1 - (self.bits or 1))
        return np.asarray(scaled, dtype)


def samples_of(signal: ArrayLike) -> NDArray[Any]:
    """Returns `signal` as an array, but refuses integers that a WAV file would scale and a `.npy` file would not."""
    array = np.asarray(signal)
    if (array.dtype.kind, array.itemsize) in _FORMATS:
        raise Error(
            f"an array of {array.dtype} does not say what its scale is. Pass corehum.Pcm(samples) to scale it to ±1 as "
            "a WAV file is, or samples.astype(float) to keep its values as a .npy or .mat file does"
        )
    return array
