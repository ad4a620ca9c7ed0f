"""Each case's inputs, cut from recordings, and the features that float64 arithmetic gives for them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import matplotlib
import numpy as np
import soundfile
from scipy import ndimage
from scipy.signal import resample_poly

from harness.cases import Case
from harness.contender import Array
from harness.peers import sound, vibration

WINDOWS = 4
PICTURE_SIDE, PATCH_SIDE = 224, 64
LENGTHS = {"vibration": vibration.WINDOW, "raw": sound.RATE, "short": 2_048}
VIRIDIS: Array = matplotlib.colormaps["viridis"](np.arange(256))[:, :3]


def joined(recordings: Sequence[Path], rate: int) -> Array:
    """The first channels of `recordings`, end to end at `rate`."""
    decoded = (soundfile.read(path, always_2d=True) for path in recordings)
    return np.concatenate([resample_poly(samples[:, 0], rate, source) for samples, source in decoded])


def windows(case: Case, recordings: Sequence[Path]) -> Array:
    """Windows spread evenly over the recordings."""
    rate = vibration.RATE if case.signal == "vibration" else sound.RATE
    length = LENGTHS.get(case.signal, case.framing.window)
    signal = joined(recordings, rate).astype(np.float32)
    if len(signal) < length:
        raise ValueError(f"{case.name} needs {length / rate:.1f} s of recordings")
    return np.stack(
        [signal[start : start + length] for start in np.linspace(0, len(signal) - length, WINDOWS, dtype=int)]
    )


def features(case: Case, samples: Array) -> dict[str, Array]:
    """The network's inputs in order, for one window. `middle rows` is for checking fCWT alone."""
    samples = samples.astype(np.float64)
    if case.signal in ("raw", "short"):
        return {"samples": samples[None] / samples.std()}
    if case.signal == "vibration":
        precision = case.pywavelets_precision
        exact = vibration.folded(case.scalogram, np.complex128)
        transform = vibration.pywavelets_transform(precision) if precision else exact
        coefficients = transform(case.scalogram.levelled(samples))
        picture = vibration.Picture(VIRIDIS, coefficients.shape[1], case.scalogram.decibels)
        return picture(coefficients) | {"middle rows": vibration.middle_rows(picture.pooled(coefficients))}
    stages = sound.SoundFeatures(case.framing, np.float64)(samples)
    if case.signal == "patch":
        patch = stages["spectrogram"][:, :PATCH_SIDE, :PATCH_SIDE]
        return {"patch": (patch - patch.mean()) / patch.std()}
    if case.signal == "picture":
        stages["spectrogram"] = _picture(stages["spectrogram"][0])
        if case.network != "lightdd":
            del stages["fmfcc"]
    return stages


def _picture(spectrogram: Array) -> Array:
    small = ndimage.zoom(spectrogram, PICTURE_SIDE / np.array(spectrogram.shape), order=1)
    levels = np.interp(small, [small.min(), small.max()], [0, 255]).astype(int)
    return np.asarray(VIRIDIS.T[:, levels])
