"""The recipe for CWT-CNN."""

import copy
import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from corehum import FrontEnd
from corehum._types import Floats
from corehum.train.augment import Augmentation
from corehum.train.background import Exposure
from corehum.train.dataset import Recording
from corehum.train.doubt import Doubt, noise_loss
from corehum.train.networks import CwtCnn
from corehum.train.recipe import Learner, Recipe, cross_entropy, scale_output

_LOWEST_HZ = 40
_KNEE_HZ = 400
_RANGE_WINDOWS = 32
_RANGE_PERCENTILES = (2, 99.9)
_CROP_COLUMNS = 32


class CwtCnnRecipe(Recipe):
    """Learns on half-window crops of a log-magnitude image."""

    inputs = ("image",)
    least_windows = 12
    steps = 4000
    batch = 24
    learning_rate = 5e-3
    augmentation = Augmentation(speed=0.08, tilt_db=1.0, bumps=10, bump_db=5.5)
    exposure = Exposure(share=0.6, below_db=(5, 25))

    def __init__(self, channels: int = 1) -> None:
        self._table = self._front_end_of("cwt-cnn", channels)
        # A network that sees the level leans on it, and then a change of gain turns one label into another.
        self._table["level"] = "rms"
        transform, self._image = self._table["stages"]
        rows = transform["frequencies"]
        transform["frequencies"] = _frequencies(rows["from"], rows["count"])
        transform["log"] = {"unit": "amplitude_db", "floor": 1e-12}
        self.front_end = FrontEnd(self._table)

    def choose_features(self, recordings: Sequence[Recording]) -> None:
        """Fixes the colour range, so that a colour means the same share of every window's energy."""
        extremes = []
        for recording in recordings:
            windows = list(recording.windows())
            sample = np.stack(windows[:: math.ceil(len(windows) / _RANGE_WINDOWS)])
            extremes.append(np.percentile(self.front_end(sample, ["pooled"])["pooled"], _RANGE_PERCENTILES))
        lows, highs = np.transpose(extremes)
        self._image["range"] = [math.floor(lows.min()), math.ceil(highs.max())]
        self.front_end = FrontEnd(self._table)

    def network(self, classes: int) -> Learner:
        return TimeInvariantCwtCnn(classes, self.front_end.stages["image"][0])

    def loss(self, network: Learner, inputs: list[Tensor], targets: Tensor) -> Tensor:
        hidden, logits = network.judge(*inputs)
        return cross_entropy(logits, targets) + noise_loss(hidden)

    def deploy(self, network: Learner, logit_scale: float, doubt: Doubt) -> nn.Module:
        assert isinstance(network, TimeInvariantCwtCnn)
        deployed = _Deployed(network.fc3.out_features, network.conv1.in_channels, logit_scale, doubt).eval()
        network.fold_into(deployed)
        scale_output(deployed.fc3, logit_scale)
        return deployed

    def training_features(self, signals: Floats, random: np.random.Generator) -> list[Tensor]:
        (image,) = self._tensors(self.front_end, signals)
        first = int(random.integers(image.shape[-1] - _CROP_COLUMNS + 1))
        return [image[..., first : first + _CROP_COLUMNS].contiguous(memory_format=torch.channels_last)]


def _frequencies(highest: float, count: int) -> list[float]:
    """Evenly spaced above the knee, for resonances, and in even ratios below it, for the first harmonics of the hum."""
    first, last = np.expm1(np.array([highest, _LOWEST_HZ]) / _KNEE_HZ)
    return [round(_KNEE_HZ * math.log1p(step), 2) for step in np.geomspace(first, last, count)]


class TimeInvariantCwtCnn(Learner):
    """CWT-CNN with BatchNorm, and with `fc1` the same for every column.

    A window starts at an arbitrary moment, so weights that depend on the column can only memorise. Both changes fold
    away exactly, which leaves the paper's network.
    """

    def __init__(self, classes: int, channels: int) -> None:
        super().__init__()
        plain = CwtCnn(classes, channels=channels)
        self.columns = round((plain.fc1.in_features / plain.conv2.out_channels) ** 0.5)
        self.conv1, self.conv2, self.fc2, self.fc3 = plain.conv1, plain.conv2, plain.fc2, plain.fc3
        self.fc1 = nn.Linear(plain.fc1.in_features // self.columns, plain.fc1.out_features)
        self.norm1 = nn.BatchNorm2d(self.conv1.out_channels)
        self.norm2 = nn.BatchNorm2d(self.conv2.out_channels)
        self.norm3 = nn.BatchNorm1d(self.fc1.out_features)
        # Normalising after the pool is a quarter of the work, but folds through a maximum only with a positive scale.
        self.norm1.weight.requires_grad_(False)
        self.norm2.weight.requires_grad_(False)

    def judge(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        (image,) = inputs
        x = torch.relu(self.norm1(functional.max_pool2d(self.conv1(image), 2)))
        x = torch.relu(self.norm2(functional.max_pool2d(self.conv2(x), 2)))
        hidden = self.norm3(self.fc1(x.mean(dim=3).flatten(1)))
        return hidden, self.fc3(torch.relu(self.fc2(torch.relu(hidden))))

    def fold_into(self, plain: CwtCnn) -> None:
        """Gives `plain` weights with which it computes the same logits on a whole image."""
        source = copy.deepcopy(self).eval()
        plain.conv1 = fuse_conv_bn_eval(source.conv1, source.norm1)
        plain.conv2 = fuse_conv_bn_eval(source.conv2, source.norm2)
        fc1 = fuse_linear_bn_eval(source.fc1, source.norm3)
        weight = fc1.weight.repeat_interleave(self.columns, dim=1) / self.columns
        plain.fc1.load_state_dict({"weight": weight, "bias": fc1.bias})
        plain.fc2, plain.fc3 = source.fc2, source.fc3


class _Deployed(CwtCnn):
    """CWT-CNN whose embedding is `fc1` and its doubt: after `fc2` a class is so tight that a new load is unfamiliar."""

    def __init__(self, classes: int, channels: int, logit_scale: float, doubt: Doubt) -> None:
        super().__init__(classes, channels=channels)
        self._logit_scale, self._doubt = logit_scale, doubt

    def forward(self, image: Tensor) -> dict[str, Tensor]:  # type: ignore[override]
        hidden = self.embed(image)
        logits = self.head(hidden)
        doubt = self._doubt(hidden, logits / self._logit_scale)
        return {"logits": logits, "embedding": torch.cat([hidden, doubt], dim=1)}
