"""Sound that is not the machine's: synthetic weather, and the user's own recordings of the site."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from corehum import _native
from corehum._types import Floats
from corehum.train.augment import Augmentation, at_level

_CLIP_SECONDS = 8
# Sets of clips, each with every kind of weather. A brief fit would not get to hear more than a few.
_STEPS_FOR_A_SET = 50
_MOST_SETS = 30
_COLOUR = Augmentation(speed=0, tilt_db=4, bumps=6, bump_db=4)
_TWO_AT_ONCE = 0.3


@dataclass(frozen=True)
class Exposure:
    """How much background a network learns to ignore.

    Attributes:
        share: The share of examples that get any.
        below_db: The least and the most by which it is quieter than the machine.
    """

    share: float
    below_db: tuple[float, float]

    def at_its_worst(self) -> "Exposure":
        """Returns the louder half of this exposure, for every example."""
        return Exposure(1, (self.below_db[0], sum(self.below_db) / 2))


class Background:
    """Draws excerpts of weather and of the user's recordings, half and half if there are any of those."""

    def __init__(self, weather: Sequence[Floats], own: Sequence[Floats] = ()) -> None:
        self._pools = [[at_level(clip, 1) for clip in pool] for pool in (weather, own) if pool]
        self._ends = [np.cumsum([len(clip) for clip in pool]) for pool in self._pools]

    def draw(self, length: int, random: np.random.Generator) -> Floats:
        """Returns `length` samples whose RMS is 1 on average: a lull stays quieter than a gust."""
        excerpt = self._excerpt(length, random)
        if random.random() < _TWO_AT_ONCE:
            angle = random.uniform(0, math.pi / 2)
            return math.cos(angle) * excerpt + math.sin(angle) * self._excerpt(length, random)
        return excerpt

    def added_to(self, signal: Floats, exposure: Exposure, random: np.random.Generator) -> Floats:
        """Returns `signal`, with background in the share of calls that `exposure` asks for."""
        if random.random() >= exposure.share:
            return signal
        level = float(signal.std()) * 10 ** (-random.uniform(*exposure.below_db) / 20)
        return signal + level * self.draw(len(signal), random)

    def _excerpt(self, length: int, random: np.random.Generator) -> Floats:
        pool = random.integers(len(self._pools))
        ends = self._ends[pool]
        clip = self._pools[pool][int(np.searchsorted(ends, random.integers(ends[-1]), side="right"))]
        start = random.integers(len(clip) - length + 1)
        return clip[start : start + length]


def weather(rate: int, steps: int, random: np.random.Generator) -> list[Floats]:
    """Returns enough synthetic outdoor sound for a fit of `steps`, each clip as another microphone would hear it."""
    length = _CLIP_SECONDS * rate
    seeds = random.integers(2**63, size=min(math.ceil(steps / _STEPS_FOR_A_SET), _MOST_SETS))
    return [_COLOUR.apply(clip, length, random) for seed in seeds for clip in _native.weather(rate, length, int(seed))]
