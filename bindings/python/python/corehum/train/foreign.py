"""Signals that must get no label: what a sensor delivers when it does not hear the machine."""

import numpy as np

from corehum._types import Floats, floats
from corehum.train.augment import Augmentation, at_level, quick_size
from corehum.train.background import Background

# The amplitude of noise falls as frequency to this power: 0 is white, 0.5 pink and 1 brown.
_NOISE_SLOPES = (-0.25, 1.15)
_RESONANCE_DB = 10
# A ground loop buzzes at the mains frequency, and a rectifier at twice that.
_BUZZ_HZ = (50, 60, 100, 120)
_MAINS_ERROR = 0.004
# The same for a buzz's harmonics: 0 is a train of clicks, 1 a sawtooth or a square wave and 2 a rectified sine.
_BUZZ_SLOPES = (0, 2.2)
_BUZZ_TABLE = 4096
_HISS_UNDER_BUZZ_DB = (-60, 10)


def foreign(length: int, rate: int, background: Background, random: np.random.Generator) -> Floats:
    """Returns hiss, electrical buzz over hiss, or background without the machine."""
    kind = random.random()
    if kind < 0.25:
        return background.draw(length, random)
    noise = hiss(length, random)
    if kind < 0.55:
        return noise
    return buzz(length, rate, random) + at_level(noise, 10 ** (random.uniform(*_HISS_UNDER_BUZZ_DB) / 20))


def hiss(length: int, random: np.random.Generator) -> Floats:
    """Returns white to brown noise, plain or resonant. A converter's own noise is white, so that is the commonest."""
    size = quick_size(length)
    noise = random.standard_normal(size, np.float32)
    if random.random() < 0.25:
        return noise[:length]
    slope = np.arange(1, size // 2 + 2, dtype=np.float32) ** -random.uniform(*_NOISE_SLOPES)
    resonance_db = _RESONANCE_DB * random.random() ** 2
    colour = Augmentation(speed=0, tilt_db=resonance_db, bumps=8, bump_db=resonance_db)
    return colour.apply(floats(np.fft.irfft(np.fft.rfft(noise) * slope, size)), length, random)


def buzz(length: int, rate: int, random: np.random.Generator) -> Floats:
    """Returns mains pickup, with an RMS of 1.

    Its harmonics fall evenly. Those of a transformer's hum pass through the resonances of a tank, and do not.
    """
    hz = random.choice(_BUZZ_HZ) * (1 + random.uniform(-_MAINS_ERROR, _MAINS_ERROR))
    highest = rate / 2 / hz
    orders = np.arange(1, int(highest if random.random() < 0.5 else highest ** random.random()) + 1)
    if random.random() < 0.4:
        orders = orders[::2]
    phases = random.random(len(orders) if random.random() < 0.5 else 1)
    spectrum = np.zeros(_BUZZ_TABLE // 2 + 1, complex)
    spectrum[orders] = orders ** -random.uniform(*_BUZZ_SLOPES) * np.exp(2j * np.pi * phases)
    cycles = (random.random() + hz / rate * np.arange(length)) % 1
    period = np.fft.irfft(spectrum)
    wave = np.interp(cycles * _BUZZ_TABLE, np.arange(_BUZZ_TABLE + 1), np.append(period, period[0]))
    return at_level(wave.astype(np.float32), 1)
