"""What the training loop needs to know about an architecture."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corehum import FrontEnd
from corehum._types import Floats
from corehum.train.augment import Augmentation
from corehum.train.dataset import Recording

# Each batch ends with this many signals of no label.
NOISE_EXAMPLES = 2
_LABEL_SMOOTHING = 0.1
_NOISE_UNIT_GAIN = 16


class Recipe(ABC):
    """One architecture's front end, network and settings.

    Attributes:
        front_end: The features that the device will compute.
        inputs: The stages that the network takes.
        least_windows: The least data for each label.
        steps: Optimiser steps in each of the two fits.
        norm_momentum: How much each batch adds to the statistics that a BatchNorm keeps.
    """

    front_end: FrontEnd
    inputs: tuple[str, ...]
    least_windows: int
    steps: int
    batch: int
    learning_rate: float
    norm_momentum: float = 0.1
    augmentation: Augmentation

    @abstractmethod
    def choose_features(self, recordings: Sequence[Recording]) -> None:
        """Adapts the front end to the training part."""

    @abstractmethod
    def network(self, classes: int) -> nn.Module:
        """Returns a new network in the form in which it learns."""

    @abstractmethod
    def deploy(self, network: nn.Module, logit_scale: float) -> nn.Module:
        """Returns a copy of `network` as the reference architecture, with its logits multiplied by `logit_scale`."""

    def signal_length(self, progress: float) -> int:
        """Returns the samples in a training example when `progress` of the fit, from 0 to 1, is done."""
        return self.front_end.window

    @abstractmethod
    def loss(self, network: nn.Module, inputs: list[Tensor], targets: Tensor) -> Tensor:
        """Returns what a step minimises, given each example's probability for each label."""

    @abstractmethod
    def training_features(self, signals: Floats, random: np.random.Generator) -> list[Tensor]:
        """Returns the network's inputs for a batch of training examples."""

    def features(self, windows: Floats) -> list[Tensor]:
        """Returns the network's inputs for a batch of whole windows."""
        return self._tensors(self.front_end, windows)

    def _tensors(self, front_end: FrontEnd, signals: Floats) -> list[Tensor]:
        return [torch.from_numpy(stage) for stage in front_end(signals, self.inputs).values()]


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy with smoothed labels."""
    return functional.cross_entropy(logits, targets, label_smoothing=_LABEL_SMOOTHING)


def noise_loss(hidden: Tensor) -> Tensor:
    """Teaches the first unit of a hidden layer, taken before its ReLU, to be positive for noise alone.

    A classifier has no reason to keep noise apart from the nearest label. This unit is zero on all known input, so the
    check for unfamiliar input finds any other value of it very far away.
    """
    is_noise = torch.arange(len(hidden)) >= len(hidden) - NOISE_EXAMPLES
    return functional.binary_cross_entropy_with_logits(hidden[:, 0], is_noise.float())


def amplify_noise_unit(layer: nn.Linear, following: nn.Linear) -> None:
    """Makes the noise unit of `layer` stand out in the embedding, and leaves what `following` computes unchanged."""
    with torch.no_grad():
        layer.weight[0] *= _NOISE_UNIT_GAIN
        layer.bias[0] *= _NOISE_UNIT_GAIN
        following.weight[:, 0] /= _NOISE_UNIT_GAIN


def scale_output(layer: nn.Linear, scale: float) -> None:
    """Multiplies what `layer` computes by `scale`."""
    with torch.no_grad():
        layer.weight.mul_(scale)
        layer.bias.mul_(scale)
