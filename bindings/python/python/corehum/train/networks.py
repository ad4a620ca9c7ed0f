"""The two reference networks in PyTorch, with the tensor names that `corehum compile --arch` reads."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

SHUFFLE_GROUPS = 4


def _unit(inputs: int, outputs: int, kernel: int, stride: int, groups: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(),
    )


class GhostBlock(nn.Module):
    """Halves time and frequency, and doubles the channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = _unit(channels, channels, 3, 2, channels)
        self.ghost = _unit(channels, channels, 3, 1, channels)
        self.mix = _unit(2 * channels, 2 * channels, 1, 1, SHUFFLE_GROUPS)

    def forward(self, x: Tensor) -> Tensor:
        depthwise = self.depthwise(x)
        both = torch.cat([depthwise, self.ghost(depthwise)], dim=1)
        mixed: Tensor = self.mix(functional.channel_shuffle(both, SHUFFLE_GROUPS))
        return mixed


class LightDD(nn.Module):
    """Sound: convolutions on `spectrogram` [N, channels, time, frequency], a BiLSTM on `fmfcc` [N, time, features].

    An `fmfcc` of several channels is [N, channels, time, features], and `features` then counts those of all.
    """

    def __init__(
        self,
        classes: int,
        width: int = 16,
        hidden: int = 64,
        lstm_layers: int = 1,
        features: int = 20,
        channels: int = 1,
        spatial: int = 128,
        fused: int = 128,
    ) -> None:
        super().__init__()
        self.spectrogram_norm = nn.BatchNorm2d(channels)
        self.stem = _unit(channels, width, 3, 2, 1)
        self.blocks = nn.Sequential(GhostBlock(width), GhostBlock(2 * width), GhostBlock(4 * width))
        self.pointwise = _unit(8 * width, spatial, 1, 1, 1)
        self.fmfcc_norm = nn.BatchNorm1d(features)
        self.lstm = nn.LSTM(features, hidden, lstm_layers, batch_first=True, bidirectional=True)
        self.fuse = nn.Linear(spatial + 2 * hidden, fused)
        self.classify = nn.Linear(fused, classes)

    def embed(self, spectrogram: Tensor, fmfcc: Tensor) -> Tensor:
        """Returns the spatial features, then the LSTM's final state in each direction."""
        spatial = self.pointwise(self.blocks(self.stem(self.spectrogram_norm(spectrogram)))).mean(dim=(2, 3))
        if fmfcc.dim() == 4:
            fmfcc = fmfcc.transpose(1, 2).flatten(2)
        _, (final, _) = self.lstm(self.fmfcc_norm(fmfcc.transpose(1, 2)).transpose(1, 2))
        return torch.cat([spatial, final[-2], final[-1]], dim=1)

    def head(self, embedding: Tensor) -> Tensor:
        """Returns the logits."""
        logits: Tensor = self.classify(torch.relu(self.fuse(embedding)))
        return logits

    def forward(self, spectrogram: Tensor, fmfcc: Tensor) -> Tensor:
        return self.head(self.embed(spectrogram, fmfcc))


class CwtCnn(nn.Module):
    """Vibration: a LeNet on the scalogram `image` [N, channels, size, size]."""

    def __init__(
        self,
        classes: int,
        widths: tuple[int, int] = (6, 16),
        hidden: tuple[int, int] = (126, 64),
        channels: int = 3,
        size: int = 64,
    ) -> None:
        super().__init__()
        side = ((size - 4) // 2 - 4) // 2
        self.conv1 = nn.Conv2d(channels, widths[0], 5)
        self.conv2 = nn.Conv2d(widths[0], widths[1], 5)
        self.fc1 = nn.Linear(widths[1] * side * side, hidden[0])
        self.fc2 = nn.Linear(hidden[0], hidden[1])
        self.fc3 = nn.Linear(hidden[1], classes)

    def embed(self, image: Tensor) -> Tensor:
        """Returns the first dense layer's activations."""
        x = functional.max_pool2d(torch.relu(self.conv1(image)), 2)
        x = functional.max_pool2d(torch.relu(self.conv2(x)), 2)
        return torch.relu(self.fc1(x.flatten(1)))

    def head(self, embedding: Tensor) -> Tensor:
        """Returns the logits."""
        logits: Tensor = self.fc3(torch.relu(self.fc2(embedding)))
        return logits

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.embed(image))
