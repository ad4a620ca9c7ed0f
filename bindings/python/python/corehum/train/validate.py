"""Scoring held-out recordings, and scaling the logits by how often they are right."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from corehum.train.dataset import Recording
from corehum.train.recipe import Learner, Recipe

_SCALES = np.geomspace(0.05, 20, 241)


@dataclass(frozen=True)
class Validation:
    """The logits of each held-out recording's windows, and the index of its label."""

    logits: list[Tensor]
    targets: list[int]

    @classmethod
    def of(
        cls, network: Learner, recipe: Recipe, recordings: Sequence[Recording], labels: Sequence[str]
    ) -> "Validation":
        """Runs `network` on every whole window of `recordings`."""
        logits = [recipe.judge(network, recording.windows())[1] for recording in recordings]
        return cls(logits, [labels.index(recording.label) for recording in recordings])

    def _windows(self) -> tuple[Tensor, Tensor]:
        counts = torch.tensor([len(logits) for logits in self.logits])
        return torch.cat(self.logits), torch.tensor(self.targets).repeat_interleave(counts)

    def confusion(self) -> Tensor:
        """Counts windows by their true label (row) and their top logit (column)."""
        logits, targets = self._windows()
        classes = logits.shape[1]
        return torch.bincount(targets * classes + logits.argmax(dim=1), minlength=classes**2).view(classes, classes)

    def recordings_right(self, scale: float) -> int:
        """Counts the recordings whose mean probabilities favour their label."""
        votes = (int((scale * logits).softmax(dim=1).mean(dim=0).argmax()) for logits in self.logits)
        return sum(vote == target for vote, target in zip(votes, self.targets, strict=True))

    def logit_scale(self) -> float:
        """Returns the inverse temperature that minimises the cross-entropy, with every label weighted alike.

        Were every window right, that would be infinite. So, as in Platt scaling, n windows support a probability of at
        most (n + 1) / (n + 2).
        """
        logits, targets = self._windows()
        classes = logits.shape[1]
        weights = 1 / torch.bincount(targets)[targets]
        smoothing = classes / (classes - 1) / (len(targets) + 2)

        def loss(scale: float) -> float:
            each = functional.cross_entropy(scale * logits, targets, reduction="none", label_smoothing=smoothing)
            return float(each @ weights)

        return float(min(_SCALES, key=loss))
