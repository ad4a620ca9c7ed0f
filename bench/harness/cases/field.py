"""Three kinds of network that are often published for machine diagnosis, at their usual sizes."""

from __future__ import annotations

from itertools import pairwise

import torch
from torch import Tensor, nn


class CnnGru(nn.Module):
    """Two convolutions turn `samples` [N, 1, 2048] into 64 steps, which a bidirectional GRU reads."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for convolution in nn.Conv1d(1, 32, 64, stride=8, padding=28), nn.Conv1d(32, 64, 3, padding=1):
            layers += [convolution, nn.BatchNorm1d(convolution.out_channels), nn.ReLU(), nn.MaxPool1d(2)]
        self.convolutions = nn.Sequential(*layers)
        self.gru = nn.GRU(64, 64, batch_first=True, bidirectional=True)
        self.classify = nn.Linear(128, classes)

    def forward(self, samples: Tensor) -> Tensor:
        sequence, _ = self.gru(self.convolutions(samples).transpose(1, 2))
        logits: Tensor = self.classify(sequence.mean(dim=1))
        return logits


class SmallTransformer(nn.Module):
    """Cuts `samples` [N, 1, 2048] into 64 tokens of width 64, for four encoder layers of four heads."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.tokens = nn.Conv1d(1, 64, 32, stride=32)
        self.positions = nn.Parameter(0.02 * torch.randn(1, 64, 64))
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(64, 4, 256, 0, "gelu", batch_first=True, norm_first=True) for _ in range(4))
        )
        self.norm = nn.LayerNorm(64)
        self.classify = nn.Linear(64, classes)

    def forward(self, samples: Tensor) -> Tensor:
        encoded = self.layers(self.tokens(samples).transpose(1, 2) + self.positions)
        logits: Tensor = self.classify(self.norm(encoded).mean(dim=1))
        return logits


class ConvAutoencoder(nn.Module):
    """Reconstructs a `patch` [N, 1, 64, 64] of a spectrogram from 8 channels of 8 × 8."""

    def __init__(self) -> None:
        super().__init__()
        encoder = [nn.Conv2d(before, after, 3, 2, 1) for before, after in pairwise([1, 16, 32, 64])]
        bottleneck = [nn.Conv2d(64, 8, 1), nn.Conv2d(8, 64, 1)]
        decoder = [nn.ConvTranspose2d(before, after, 4, 2, 1) for before, after in pairwise([64, 32, 16])]
        layers: list[nn.Module] = []
        for convolution in *encoder, *bottleneck, *decoder:
            layers += [convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.ConvTranspose2d(16, 1, 4, 2, 1))

    def forward(self, patch: Tensor) -> Tensor:
        reconstruction: Tensor = self.layers(patch)
        return reconstruction
