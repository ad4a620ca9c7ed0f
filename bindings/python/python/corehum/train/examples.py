"""What a network is shown: the recordings as they might sound on another day, and signals of no label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from corehum.train.augment import Sampler, converted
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
        for step in range(steps):
            length = recipe.signal_length((step + 1) / steps)
            clean, indices = sampler.draw(recipe.batch, length)
            signals = [self.background.added_to(signal, recipe.exposure, random) for signal in clean]
            signals += [foreign(length, recipe.front_end.rate, self.background, random) for _ in range(NOISE_EXAMPLES)]
            targets = torch.cat([torch.eye(classes)[indices], torch.full((NOISE_EXAMPLES, classes), 1 / classes)])
            yield recipe.training_features(np.stack([converted(own, random) for own in signals]), random), targets
