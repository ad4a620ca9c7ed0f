"""Making a network give no label where it should not be believed.

A classifier has no reason to keep noise apart from the nearest label, so one hidden unit learns to fire for noise
alone. That unit, and a close contest between labels, make up one more value of the embedding: the doubt. It is zero on
all that calibration sees, so the check for unfamiliar input finds any other value of it very far away.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

# Each batch ends with this many signals of no label.
NOISE_EXAMPLES = 3
_LEAST_PROBABILITY = 0.6
# Each of the two limits gives way until it doubts no more than this share of the known windows.
_MOST_DOUBTED = 0.02
_NOISE_GAIN = 100
_PROBABILITY_GAIN = 1000
# Far outside any region, and small enough for the model's self-test to notice the rest of the embedding.
_FULL_DOUBT = 30


def noise_loss(hidden: Tensor) -> Tensor:
    """Teaches the first unit of a hidden layer, taken before its ReLU, to be positive for noise alone."""
    is_noise = torch.arange(len(hidden)) >= len(hidden) - NOISE_EXAMPLES
    return functional.binary_cross_entropy_with_logits(hidden[:, 0], is_noise.float())


@dataclass(frozen=True)
class Doubt:
    """The limits beyond which a window gets no label. The logits are the network's own, before any scaling."""

    most_noise: float = 0.0
    least_probability: float = _LEAST_PROBABILITY

    @classmethod
    def allowing(cls, hidden: Tensor, logits: Tensor) -> "Doubt":
        """Returns limits that nearly all of these known windows are within."""
        noise = np.quantile(hidden[:, 0].numpy(), 1 - _MOST_DOUBTED, method="higher")
        probability = np.quantile(_top_probability(logits).numpy(), _MOST_DOUBTED, method="lower")
        return cls(max(float(noise), 0.0), min(float(probability), _LEAST_PROBABILITY))

    def __call__(self, hidden: Tensor, logits: Tensor) -> Tensor:
        """Returns `[windows, 1]`, which is zero within the limits."""
        noisy = torch.relu(hidden[:, :1] - self.most_noise)
        unsure = torch.relu(self.least_probability - _top_probability(logits))
        return (_NOISE_GAIN * noisy + _PROBABILITY_GAIN * unsure).clamp(max=_FULL_DOUBT)


def _top_probability(logits: Tensor) -> Tensor:
    return logits.softmax(dim=1).amax(dim=1, keepdim=True)
