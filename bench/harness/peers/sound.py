"""LightDD's front end in NumPy and SciPy, with its tables and buffers made beforehand."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from harness.contender import Array, Bind, Contender, Job

RATE = 16_000
MEL_BANDS = 24
COEFFICIENTS = 12
FLOOR = 1e-8
PAPER_PICKS = (0, 1, 2, 3, 6, 7, 8, 9, 11, 12, 13, 14, 15, 16, 17, 18, 20, 24, 30, 31)


@dataclass(frozen=True)
class Framing:
    length: int = 400
    hop: int = 160
    fft: int = 512
    window: int = 64_000
    picks: Sequence[int] = PAPER_PICKS


class SoundFeatures:
    """From one window of samples to `spectrogram` and `fmfcc`."""

    def __init__(self, framing: Framing, dtype: DTypeLike = np.float32) -> None:
        from scipy.fft import rfft

        self.rfft, self.framing = rfft, framing
        self.taper = (_hamming_cosine(framing.length) / np.sqrt(framing.fft)).astype(dtype)
        self.mel = _mel_bank(framing.fft).astype(dtype)
        angles = np.outer(np.arange(MEL_BANDS) + 0.5, np.arange(1, COEFFICIENTS + 1)) * np.pi / MEL_BANDS
        self.cosines = np.cos(angles).astype(dtype)
        self.emphasised = np.zeros(framing.window, dtype)
        self.frames = sliding_window_view(self.emphasised, framing.length)[:: framing.hop]
        self.padded = np.zeros((len(self.frames), framing.fft), dtype)
        self.picks = np.array(framing.picks)

    def __call__(self, samples: Array) -> dict[str, Array]:
        centred = samples - samples.mean(dtype=self.padded.dtype)
        gain = float(centred @ centred / len(centred) + 1e-20) ** -0.5
        np.multiply(centred[:-1], -0.97, out=self.emphasised[1:])
        self.emphasised[0] = 0
        self.emphasised += centred
        np.multiply(self.frames, self.taper * gain, out=self.padded[:, : self.framing.length])
        power = np.abs(self.rfft(self.padded))
        power *= power
        cepstrum = np.log(power @ self.mel + FLOOR) @ self.cosines
        power += FLOOR
        return {"spectrogram": np.log(power[None, :, 1:]), "fmfcc": _with_dynamics(cepstrum)[:, self.picks]}


def _with_dynamics(c: Array) -> Array:
    edged = np.concatenate([c[:1], c[:1], c, c[-1:], c[-1:]])
    delta = (edged[3:-1] - edged[1:-3] + 2 * (edged[4:] - edged[:-4])) * 10**-0.5
    before, after = c[2:-2] - c[:-4], c[4:] - c[2:-2]
    relative = np.concatenate([c[:2], before * after / (after * after + 0.01), c[-2:] - c[-3:-1]])
    return np.concatenate([c, delta, relative], axis=1)


def _hamming_cosine(length: int) -> Array:
    rise = int(5 * length / 6 + 0.5)
    fall = length - rise
    rising = 0.54 - 0.46 * np.cos(2 * np.pi * np.arange(rise) / (2 * rise - 1))
    return np.concatenate([rising, np.cos(2 * np.pi * np.arange(fall) / (4 * fall - 1))])


def _mel_bank(fft: int) -> Array:
    edges = 700 * (np.geomspace(1, 1 + RATE / 2 / 700, MEL_BANDS + 2) - 1)
    bins = np.arange(fft // 2 + 1) * RATE / fft
    return np.stack([np.interp(bins, edges[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)], axis=1)


def numpy_and_scipy(folder: Path) -> Bind:
    features = SoundFeatures(Framing(**json.loads((folder / "framing.json").read_text())))
    return lambda samples: Job(partial(features, samples), dict)


SOUND_FRONT_ENDS = [Contender("NumPy and SciPy", partial(numpy_and_scipy))]
