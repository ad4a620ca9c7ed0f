"""The recipe for LightDD."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from corehum import FrontEnd
from corehum._types import Floats
from corehum.train.augment import Augmentation
from corehum.train.background import Exposure
from corehum.train.dataset import Recording
from corehum.train.doubt import NOISE_EXAMPLES, Doubt, noise_loss
from corehum.train.networks import LightDD
from corehum.train.recipe import Learner, Recipe, cross_entropy, scale_output

_FEATURES = 20
_CROP_FRAMES = 128
_CROPPED_SHARE = 0.9
_BRANCH_WEIGHT = 0.3
_DROPOUT = 0.3
_FMFCC_OFFSET = 0.3
_TEXTURE_FILTERS = 12
# A unit whose forget gate has the bias b remembers about 1 + exp(b) frames.
_FORGET_BIASES = (1.0, 4.5)


class LightDDRecipe(Recipe):
    """Learns on crops a third of a window long, which cost a third as much, and finishes on whole windows."""

    inputs = ("spectrogram", "fmfcc")
    least_windows = 3
    steps = 1500
    batch = 16
    learning_rate = 8e-3
    norm_momentum = 0.03
    augmentation = Augmentation(speed=0, tilt_db=0.3)
    exposure = Exposure(share=0.75, below_db=(3, 23))

    def __init__(self, channels: int = 1) -> None:
        self._table = self._front_end_of("lightdd", channels)
        self._build_front_ends()

    def _stage(self, op: str) -> dict[str, Any]:
        stages: list[dict[str, Any]] = self._table["stages"]
        return next(stage for stage in stages if stage["op"] == op)

    def _build_front_ends(self) -> None:
        frames = self._stage("stft")
        self.front_end = FrontEnd(self._table)
        self._cropped = FrontEnd({**self._table, "window": frames["length"] + (_CROP_FRAMES - 1) * frames["hop"]})

    def choose_features(self, recordings: Sequence[Recording]) -> None:
        moments = defaultdict(list)
        for recording in recordings:
            for window in recording.windows():
                frames = self.front_end(window, ["candidates"])["candidates"].astype(np.float64)
                moments[recording.label].append([frames.mean(axis=-2), np.square(frames).mean(axis=-2)])
        means, squares = np.stack([np.mean(own, axis=0) for own in moments.values()], axis=1)
        pick = self._stage("pick")
        # All channels share one choice of features.
        ratios = np.atleast_2d(fisher_ratio(means, squares - means**2)).sum(axis=0)
        best = np.argsort(-ratios, kind="stable")[:_FEATURES]
        pick["columns"] = sorted(best.tolist())
        self._build_front_ends()

    def network(self, classes: int) -> Learner:
        return _Learner(classes, self.front_end.channels)

    def loss(self, network: Learner, inputs: list[Tensor], targets: Tensor) -> Tensor:
        assert isinstance(network, _Learner)
        branches = network.embed(*inputs)
        spatial, temporal = branches.tensor_split([network.spatial_head.in_features], dim=1)
        alone = cross_entropy(network.spatial_head(spatial), targets) + cross_entropy(
            network.temporal_head(temporal), targets
        )
        hidden = network.fuse(functional.dropout(branches, _DROPOUT))
        return cross_entropy(network.classify(hidden.relu()), targets) + _BRANCH_WEIGHT * alone + noise_loss(hidden)

    def deploy(self, network: Learner, logit_scale: float, doubt: Doubt) -> nn.Module:
        assert isinstance(network, _Learner)
        deployed = _Deployed(network.classify.out_features, self.front_end.channels, logit_scale, doubt).eval()
        learnt = network.state_dict()
        deployed.load_state_dict({name: learnt[name] for name in deployed.state_dict()})
        scale_output(deployed.classify, logit_scale)
        return deployed

    def signal_length(self, progress: float) -> int:
        return (self._cropped if progress < _CROPPED_SHARE else self.front_end).window

    def training_features(self, signals: Floats, random: np.random.Generator) -> list[Tensor]:
        front_end = self.front_end if signals.shape[-1] == self.front_end.window else self._cropped
        spectrogram, fmfcc = self._tensors(front_end, signals)
        # An offset, in units of how far examples differ, keeps the LSTM from knowing a recording by its mean spectrum.
        spread = fmfcc[:-NOISE_EXAMPLES].mean(dim=-2, keepdim=True).std(dim=0)
        offsets = torch.from_numpy(random.standard_normal((len(fmfcc), *spread.shape), np.float32))
        return [spectrogram.to(memory_format=torch.channels_last), fmfcc + _FMFCC_OFFSET * spread * offsets]


class _Learner(LightDD, Learner):
    """LightDD with a classifier on each branch, so that neither can leave the work to the other."""

    def __init__(self, classes: int, channels: int) -> None:
        super().__init__(classes, features=_FEATURES * channels, channels=channels)
        temporal = 2 * self.lstm.hidden_size
        self.spatial_head = nn.Linear(self.fuse.in_features - temporal, classes)
        self.temporal_head = nn.Linear(temporal, classes)
        # The stem's own BatchNorm makes this scale redundant, and its gradient costs a tenth of a step.
        self.spectrogram_norm.requires_grad_(False)
        # A random filter mostly passes the spectrum's envelope, which moves with the load. One that sums to zero sees
        # harmonics and impulses instead.
        filters = self.stem.get_parameter("0.weight").detach()[:_TEXTURE_FILTERS]
        filters -= filters.mean(dim=(2, 3), keepdim=True)
        # With the input gate as far shut as the forget gate is open, each unit starts as a running average.
        for name, bias in self.lstm.named_parameters():
            if name.startswith("bias_ih"):
                input_gate, forget_gate, _, _ = bias.detach().chunk(4)
                forget_gate.copy_(torch.linspace(*_FORGET_BIASES, len(forget_gate)))
                input_gate.copy_(-forget_gate)

    def judge(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.fuse(self.embed(*inputs))
        return hidden, self.classify(hidden.relu())


class _Deployed(LightDD):
    """LightDD whose embedding is its branches and its doubt: `fuse` discards much of what is unfamiliar."""

    def __init__(self, classes: int, channels: int, logit_scale: float, doubt: Doubt) -> None:
        super().__init__(classes, features=_FEATURES * channels, channels=channels)
        self._logit_scale, self._doubt = logit_scale, doubt

    def forward(self, spectrogram: Tensor, fmfcc: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        branches = self.embed(spectrogram, fmfcc)
        fused = torch.relu(self.fuse(branches))
        logits = self.classify(fused)
        doubt = self._doubt(fused, logits / self._logit_scale)
        return {"logits": logits, "embedding": torch.cat([branches, doubt], dim=1)}


def fisher_ratio(means: NDArray[np.float64], variances: NDArray[np.float64]) -> NDArray[np.float64]:
    """Returns each feature's scatter between classes over that within them, from `[classes, features]` moments."""
    between = np.square(means - means.mean(axis=0)).sum(axis=0)
    ratio: NDArray[np.float64] = between / np.maximum(variances.sum(axis=0), 1e-12)
    return ratio
