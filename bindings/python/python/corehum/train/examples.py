"""What a network is shown: the recordings as they might sound on another day, and signals of no label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from corehum._types import Floats
from corehum.train.augment import Sampler, converted, each_channel
from corehum.train.background import Background
from corehum.train.dataset import Recording
from corehum.train.doubt import NOISE_EXAMPLES
from corehum.train.foreign import foreign
from corehum.train.recipe import Recipe

Batch = tuple[list[Tensor], Tensor]


@dataclass(frozen=True)
class Examples:
    """Makes the examples for one run of training."""

    recipe: Recipe
    labels: Sequence[str]
    background: Background
    random: np.random.Generator

    def batches(self, recordings: Sequence[Recording], steps: int) -> Iterator[Batch]:
        """Yields the network's inputs for each step, and each example's probability for each label."""
        recipe, random, classes = self.recipe, self.random, len(self.labels)
        sampler = Sampler(recordings, self.labels, recipe.augmentation, random)
        exposed = partial(self.background.added_to, exposure=recipe.exposure, random=random)
        digitised = partial(converted, random=random)

        def replaced(channel: Floats) -> Floats:
            return foreign(len(channel), recipe.front_end.rate, self.background, random)

        for step in range(steps):
            length = recipe.signal_length((step + 1) / steps)
            clean, indices = sampler.draw(recipe.batch, length)
            signals = [each_channel(exposed, signal) for signal in clean]
            signals += [each_channel(replaced, clean[0]) for _ in range(NOISE_EXAMPLES)]
            targets = torch.cat([torch.eye(classes)[indices], torch.full((NOISE_EXAMPLES, classes), 1 / classes)])
            yield recipe.training_features(np.stack([each_channel(digitised, own) for own in signals]), random), targets
