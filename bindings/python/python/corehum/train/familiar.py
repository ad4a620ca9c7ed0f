"""What a finished network should find familiar: its recordings, in still air and in weather."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from corehum._recording import Selected
from corehum.train.augment import each_channel
from corehum.train.dataset import Recording
from corehum.train.doubt import Doubt
from corehum.train.examples import Examples
from corehum.train.recipe import Learner

# Longer recordings are thinned, which bounds the memory and changes the region little.
_MOST_SECONDS = 3600


@dataclass(frozen=True)
class Familiar:
    """The limits of the network's doubt, and labelled signals within them to calibrate on."""

    doubt: Doubt
    signals: list[tuple[str, Selected]]

    @classmethod
    def to(cls, network: Learner, examples: Examples, recordings: Sequence[Recording]) -> "Familiar":
        """Runs `network` on the windows of `recordings`, as it is and again with background."""
        exposure = examples.recipe.exposure.at_its_worst()
        exposed = partial(examples.background.added_to, exposure=exposure, random=examples.random)
        front_end = examples.recipe.front_end
        step = math.ceil(sum(map(len, recordings)) * front_end.window / front_end.rate / _MOST_SECONDS)
        chosen = (list(recording.windows())[::step] for recording in recordings)
        # A recording stays one signal: calibration holds out whole signals, and must not find a twin among the rest.
        heard = [np.stack([*windows, *(each_channel(exposed, own) for own in windows)]) for windows in chosen]
        judged = [examples.recipe.judge(network, windows) for windows in heard]
        doubt = Doubt.allowing(*(torch.cat(parts) for parts in zip(*judged, strict=True)))
        # One odd window, such as a motor's start, would otherwise stretch the region to take in all noise.
        signals = [
            (recording.label, windows[doubt(*outputs).ravel().numpy() == 0])
            for recording, windows, outputs in zip(recordings, heard, judged, strict=True)
        ]
        return cls(doubt, [(label, Selected(np.concatenate(kept, axis=-1))) for label, kept in signals if len(kept)])
