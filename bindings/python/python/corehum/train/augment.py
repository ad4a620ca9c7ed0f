"""Class-balanced batches of signals, altered as another load, speed or sensor position would alter them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from corehum._types import Floats, floats
from corehum.train.dataset import Recording

# The gain curve is drawn at these points, in octaves below the Nyquist frequency.
_OCTAVES = np.linspace(-7, 0, 281)
_BUMP_OCTAVES = (0.06, 0.12)
# Filtering by FFT wraps around, so this many faded samples at each end are computed and thrown away.
_MARGIN = 256
_CONVERTER_SHARE = 0.15
_CONVERTER_NOISE_DB = (-45, -15)
# In deviations of the signal. At 1.1, over a quarter of Gaussian samples clip, and the sensor check takes over.
_CONVERTER_RAILS = (1.0, 3.0)


@dataclass(frozen=True)
class Augmentation:
    """How far signals are altered.

    Attributes:
        speed: The largest change of playback speed, as a fraction.
        tilt_db: The standard deviation of a smooth gain curve across the spectrum.
        bumps: How many narrow bands are raised or lowered, as a change of load does to single harmonics.
        bump_db: The standard deviation of each band's gain.
    """

    speed: float
    tilt_db: float
    bumps: int = 0
    bump_db: float = 0.0

    def apply(self, stretch: Floats, length: int, random: np.random.Generator) -> Floats:
        """Returns `length` altered samples from a random place in `stretch`. All channels are altered alike."""
        size, source_sizes, fade, octaves = _layout(length, self.speed)
        source_size = source_sizes[random.integers(len(source_sizes))]
        available = stretch.shape[-1]
        used = min(length * source_size // size, available)
        start = int(random.integers(available - used + 1)) - (source_size - used) // 2
        end = start + source_size
        padding = [(0, 0)] * (stretch.ndim - 1) + [(max(-start, 0), max(end - available, 0))]
        source = np.pad(stretch[..., max(start, 0) : end], padding, mode="reflect")
        source -= source.mean(axis=-1, keepdims=True)
        source[..., :_MARGIN] *= fade
        source[..., -_MARGIN:] *= fade[::-1]
        spectrum = np.fft.rfft(source, norm="forward")[..., : len(octaves)]
        spectrum *= np.interp(octaves[: spectrum.shape[-1]], _OCTAVES, self._gain(random))
        first = (size - length) // 2
        altered = np.fft.irfft(spectrum, size, norm="forward")
        return altered[..., first : first + length].astype(np.float32, copy=False)

    def _gain(self, random: np.random.Generator) -> NDArray[np.float64]:
        decibels = self.tilt_db * random.standard_normal(len(_TILTS)) @ _TILTS
        centres = random.uniform(_OCTAVES[0], _OCTAVES[-1], (self.bumps, 1))
        widths = random.uniform(*_BUMP_OCTAVES, (self.bumps, 1))
        decibels += (
            self.bump_db * random.standard_normal(self.bumps) @ np.exp(-0.5 * ((_OCTAVES - centres) / widths) ** 2)
        )
        gain: NDArray[np.float64] = 10 ** (decibels / 20)
        return gain


# Four cosines across the octaves, scaled so that their sum has unit variance.
_TILTS = np.cos(np.pi * np.arange(1, 5)[:, None] * np.linspace(0, 1, len(_OCTAVES))) / np.sqrt(2)


@cache
def _layout(length: int, speed: float) -> tuple[int, list[int], Floats, NDArray[np.float64]]:
    """The inverse FFT's size, the forward sizes (the ratio is the speed), the fade, and each bin's octave."""
    size = quick_size(length + 2 * _MARGIN)
    sizes = [other for other in range(int(size * (1 - speed)), int(size * (1 + speed)) + 1) if _is_quick(other)]
    fade = np.hanning(2 * _MARGIN)[:_MARGIN].astype(np.float32)
    return size, sizes, fade, np.log2(np.maximum(np.arange(size // 2 + 1), 1) * 2 / size)


@cache
def quick_size(least: int) -> int:
    """Returns the first size from `least` up whose FFT is quick."""
    return next(size for size in range(least, 2 * least) if _is_quick(size))


def _is_quick(size: int) -> bool:
    for prime in (2, 3, 5, 7, 11, 13):
        while size % prime == 0:
            size //= prime
    return size == 1


def each_channel(alter: Callable[[Floats], Floats], signal: Floats) -> Floats:
    """Applies `alter`, which takes one channel, to each channel of `signal`."""
    return alter(signal) if signal.ndim == 1 else np.stack([alter(channel) for channel in signal])


def at_level(signal: Floats, rms: float) -> Floats:
    """Returns `signal` without its mean, scaled to `rms`."""
    centred = signal - signal.mean()
    return floats(centred * (rms / float(centred.std())))


def converted(signal: Floats, random: np.random.Generator) -> Floats:
    """Returns `signal`, now and then as a converter gives it at a gain too low or too high: noisy, or clipped."""
    fate, deviation = random.random(), float(signal.std())
    if fate < _CONVERTER_SHARE:
        level = deviation * 10 ** (random.uniform(*_CONVERTER_NOISE_DB) / 20)
        return signal + level * random.standard_normal(len(signal), np.float32)
    if fate > 1 - _CONVERTER_SHARE:
        rail = deviation * random.uniform(*_CONVERTER_RAILS)
        return floats(signal - signal.mean()).clip(-rail, rail)
    return signal


class Sampler:
    """Draws labels evenly, then recordings evenly, so that neither a common label nor a long file dominates."""

    def __init__(
        self, recordings: Sequence[Recording], labels: Sequence[str], how: Augmentation, random: np.random.Generator
    ) -> None:
        self._by_label = [[recording for recording in recordings if recording.label == label] for label in labels]
        self._ends = {
            recording: np.cumsum([part.shape[-1] for part in recording.stretches]) for recording in recordings
        }
        self._how = how
        self._random = random

    def draw(self, count: int, length: int) -> tuple[Floats, NDArray[np.int64]]:
        """Returns `count` signals of `length` samples, and the index of each one's label."""
        labels = len(self._by_label)
        targets = np.resize(self._random.permutation(labels), count).astype(np.int64)
        return np.stack(
            [self._how.apply(self._stretch(int(target)), length, self._random) for target in targets]
        ), targets

    def _stretch(self, target: int) -> Floats:
        own = self._by_label[target]
        recording = own[self._random.integers(len(own))]
        ends = self._ends[recording]
        return recording.stretches[int(np.searchsorted(ends, self._random.integers(ends[-1]), side="right"))]
