"""CWT-CNN's front end in SciPy, fCWT and PyWavelets."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from harness.contender import Array, Bind, Contender, Job

RATE = 8_000
WINDOW = 1_280
HOP = 5
SIDE = 64
BANDWIDTH = CENTRE = 3
SCALES = 1536 / np.arange(256, 0, -1)
# Twice the window, so that the circular convolution never wraps.
FFT = 2 * WINDOW
# A filter's spectrum can be cut at this share of its peak without leaving the tolerance.
CUT = 1e-4
# fCWT does not alias as a sampled wavelet does near Nyquist, and its longest wavelets wrap around its FFT.
FCWT_ROWS = slice(12, 56)


@dataclass(frozen=True)
class Scalogram:
    """By default the paper's: evenly spaced frequencies, and colours that span each window's magnitudes."""

    scales: Sequence[float] = tuple(SCALES.tolist())
    # If given, the window is scaled to an RMS of 1, and the colours span these decibels.
    decibels: Sequence[float] | None = None

    @classmethod
    def of(cls, folder: Path) -> Scalogram:
        return cls(**json.loads((folder / "scalogram.json").read_text()))

    def levelled(self, samples: Array) -> Array:
        centred: Array = samples - samples.mean()
        return centred * float(centred @ centred / len(centred)) ** -0.5 if self.decibels else centred


def filter_spectra(scalogram: Scalogram) -> Array:
    """Each scale's cmor3-3 filter, shifted so that every `HOP`th output falls in the middle of a hop."""
    lags = np.fft.fftfreq(FFT, 1 / FFT) + HOP // 2
    scales = np.array(scalogram.scales)[:, None]
    t = -lags / scales
    wavelets = np.exp(-t * t / BANDWIDTH - 2j * np.pi * CENTRE * t) / np.sqrt(np.pi * BANDWIDTH * scales)
    return np.fft.fft(wavelets) / HOP


def folded(scalogram: Scalogram, dtype: DTypeLike = np.complex64) -> Callable[[Array], Array]:
    """The transform by one FFT, a product with every filter, a fold by the hop and short inverse FFTs."""
    from scipy.fft import fft, ifft

    filters = filter_spectra(scalogram).astype(dtype).reshape(len(scalogram.scales), HOP, -1)

    def transform(samples: Array) -> Array:
        products = filters * fft(samples, FFT).reshape(HOP, -1)
        return np.asarray(ifft(products.sum(axis=1), overwrite_x=True)[:, : WINDOW // HOP])

    return transform


def banded(scalogram: Scalogram) -> Callable[[Array], Array]:
    """As `folded`, with the product and the fold as one sparse matrix that holds each filter's band alone."""
    from scipy.fft import fft, ifft
    from scipy.sparse import csr_array

    filters, short = filter_spectra(scalogram).astype(np.complex64), FFT // HOP
    rows, bins = np.nonzero(abs(filters) > CUT * abs(filters).max(axis=1, keepdims=True))
    places = (rows * short + bins % short).astype(np.int32), bins.astype(np.int32)
    matrix = csr_array((filters[rows, bins], places), shape=(len(filters) * short, FFT))

    def transform(samples: Array) -> Array:
        spectra = (matrix @ fft(samples, FFT)).reshape(-1, short)
        return np.asarray(ifft(spectra, overwrite_x=True)[:, : WINDOW // HOP])

    return transform


class Picture:
    """From a transform's coefficients to the network's `image`."""

    def __init__(self, viridis: Array, columns: int = WINDOW // HOP, decibels: Sequence[float] | None = None) -> None:
        self.decibels = decibels
        self.colours = np.ascontiguousarray(viridis.T, np.float32)
        self.slopes = np.diff(self.colours, append=self.colours[:, -1:])
        self.column_means = np.repeat(np.eye(SIDE, dtype=np.float32), columns // SIDE, axis=0) * (SIDE / columns)

    def pooled(self, coefficients: Array) -> Array:
        rows = np.abs(coefficients).reshape(SIDE, -1, len(self.column_means)).mean(axis=1)
        return np.asarray(rows @ self.column_means)

    def __call__(self, coefficients: Array) -> dict[str, Array]:
        pooled = self.pooled(coefficients)
        if self.decibels:
            low, high = self.decibels
            pooled = (20 * np.log10(pooled)).clip(low, high)
        else:
            low, high = pooled.min(), pooled.max()
        position = (pooled - low) * (255 / (high - low))
        entry = position.astype(np.intp)
        fraction = position - np.floor(position)
        return {"image": self.colours.take(entry, axis=1) + fraction * self.slopes.take(entry, axis=1)}


def pywavelets_transform(precision: int) -> Callable[[Array], Array]:
    """In float32, which is faster, and for which PyWavelets picks other samples of the wavelet than in float64."""
    import pywt

    wavelet = pywt.ContinuousWavelet(f"cmor{BANDWIDTH}-{CENTRE}")
    return lambda samples: pywt.cwt(
        np.asarray(samples, np.float32), SCALES, wavelet, method="fft", precision=precision
    )[0]


def _front_end(folder: Path, transform: Callable[[Array], Array], columns: int) -> Bind:
    scalogram = Scalogram.of(folder)
    picture = Picture(np.load(folder / "viridis.npy"), columns, scalogram.decibels)
    return lambda samples: Job(lambda: picture(transform(scalogram.levelled(samples))), dict)


def scipy_folded(folder: Path) -> Bind:
    return _front_end(folder, folded(Scalogram.of(folder)), WINDOW // HOP)


def scipy_banded(folder: Path) -> Bind:
    return _front_end(folder, banded(Scalogram.of(folder)), WINDOW // HOP)


def pywavelets(folder: Path, precision: int) -> Bind:
    return _front_end(folder, pywavelets_transform(precision), WINDOW)


def fcwt(folder: Path) -> Bind:
    """The transform alone is timed, without normalisation: scaling, magnitudes and the image would come on top."""
    import fcwt

    # fCWT keeps FFTW's tuned plans in the working directory.
    os.chdir(folder)
    width = CENTRE * np.sqrt(BANDWIDTH / 2)
    wavelet, step = fcwt.Morlet(width), RATE / 2 / len(SCALES)
    scales = fcwt.Scales(wavelet, fcwt.FCWT_LINFREQS, RATE, step, RATE / 2 + step, len(SCALES))
    engine = fcwt.FCWT(wavelet, 1, True, False)
    if not any(folder.glob("*.wis")):
        engine.create_FFT_optimization_plan(WINDOW, "FFTW_PATIENT")
    output = np.zeros((len(SCALES), WINDOW), np.complex64)
    gain = np.sqrt(SCALES[:, None])
    picture = Picture(np.load(folder / "viridis.npy"))

    def read(_: Any, keep_alive: Any = wavelet) -> dict[str, Array]:
        return {"middle rows": middle_rows(picture.pooled(gain * output[:, HOP // 2 :: HOP]))}

    return lambda samples: Job(partial(engine.cwt, samples - samples.mean(), scales, output), read)


def middle_rows(pooled: Array) -> Array:
    """The rows on which fCWT computes the same transform, as a share of their largest value."""
    return np.asarray(pooled[FCWT_ROWS] / pooled[FCWT_ROWS].max())


VIBRATION_FRONT_ENDS = [
    Contender("SciPy, sparse bands", partial(scipy_banded)),
    Contender("SciPy, folded spectrum", partial(scipy_folded)),
]
# It takes only even or logarithmic steps of frequency.
FCWT = Contender("fCWT, transform alone", partial(fcwt))


def pywavelets_front_ends(precision: int) -> list[Contender]:
    return [Contender("PyWavelets", partial(pywavelets, precision=precision))]
