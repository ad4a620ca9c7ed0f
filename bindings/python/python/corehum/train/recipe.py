"""What the training loop needs to know about an architecture."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corehum import FrontEnd, architecture
from corehum._types import Floats
from corehum.train.augment import Augmentation
from corehum.train.background import Exposure
from corehum.train.dataset import Recording
from corehum.train.doubt import Doubt

_LABEL_SMOOTHING = 0.1
_WINDOWS_AT_ONCE = 16


class Learner(nn.Module, ABC):
    """A network in the form in which it learns."""

    @abstractmethod
    def judge(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the hidden layer that holds the noise unit, before its ReLU, and the logits."""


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
    exposure: Exposure

    @abstractmethod
    def choose_features(self, recordings: Sequence[Recording]) -> None:
        """Adapts the front end to the training part."""

    @abstractmethod
    def network(self, classes: int) -> Learner:
        """Returns a new network in the form in which it learns."""

    @abstractmethod
    def deploy(self, network: Learner, logit_scale: float, doubt: Doubt) -> nn.Module:
        """Returns a copy of `network` as the reference architecture, with its logits multiplied by `logit_scale`."""

    def signal_length(self, progress: float) -> int:
        """Returns the samples in a training example when `progress` of the fit, from 0 to 1, is done."""
        return self.front_end.window

    @abstractmethod
    def loss(self, network: Learner, inputs: list[Tensor], targets: Tensor) -> Tensor:
        """Returns what a step minimises, given each example's probability for each label."""

    @abstractmethod
    def training_features(self, signals: Floats, random: np.random.Generator) -> list[Tensor]:
        """Returns the network's inputs for a batch of training examples."""

    def features(self, windows: Floats) -> list[Tensor]:
        """Returns the network's inputs for a batch of whole windows."""
        return self._tensors(self.front_end, windows)

    def judge(self, network: Learner, windows: Iterable[Floats]) -> tuple[Tensor, Tensor]:
        """Returns `network.judge` of any number of whole windows."""
        remaining, parts = iter(windows), []
        with torch.no_grad():
            while batch := list(islice(remaining, _WINDOWS_AT_ONCE)):
                parts.append(network.judge(*self.features(np.stack(batch))))
        return torch.cat([hidden for hidden, _ in parts]), torch.cat([logits for _, logits in parts])

    @staticmethod
    def _front_end_of(name: str, channels: int) -> dict[str, Any]:
        """Returns the table of a bundled architecture's front end, for windows of `channels`."""
        table: dict[str, Any] = architecture(name)["front_end"]
        return table if channels == 1 else {**table, "channels": channels}

    def _tensors(self, front_end: FrontEnd, signals: Floats) -> list[Tensor]:
        return [torch.from_numpy(stage) for stage in front_end(signals, self.inputs).values()]


def cross_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy with smoothed labels."""
    return functional.cross_entropy(logits, targets, label_smoothing=_LABEL_SMOOTHING)


def scale_output(layer: nn.Linear, scale: float) -> None:
    """Multiplies what `layer` computes by `scale`."""
    with torch.no_grad():
        layer.weight.mul_(scale)
        layer.bias.mul_(scale)
