"""Arrays of a sound card's integers."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

# The bits and the zero level of PCM, by the kind and size of the type that `scipy.io.wavfile` gives it.
_FORMATS = {("u", 1): (8, 128), ("i", 1): (8, 0), ("i", 2): (16, 0), ("i", 4): (32, 0)}


def scaled(signal: ArrayLike) -> tuple[NDArray[Any], int | None]:
    """Returns `signal` as an array. If it is PCM, it is scaled to ±1 as a WAV file is, and comes with its bits."""
    array = np.asarray(signal)
    pcm = _FORMATS.get((array.dtype.kind, array.itemsize))
    if pcm is None:
        return array, None
    bits, zero = pcm
    samples = np.subtract(array, zero, dtype=np.float32)
    samples *= 2.0 ** (1 - bits)
    return samples, bits
