"""Compares ONNX Runtime with the plans of what PyTorch's two exporters and ONNX Runtime's quantiser write."""

import logging
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import torch
from onnxruntime import quantization
from plans import Array
from torch import Tensor, nn

from files import check


class Recurrent(nn.Module):
    """A convolution, a GRU and an LSTM, with the shape arithmetic that an open batch axis leaves."""

    def __init__(self) -> None:
        super().__init__()
        self.convolve = nn.Sequential(nn.Conv1d(2, 8, 5, padding=2, padding_mode="reflect"), nn.ELU(), nn.MaxPool1d(2))
        self.gru = nn.GRU(8, 6, batch_first=True, bidirectional=True)
        self.lstm = nn.LSTM(12, 5, batch_first=True)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        steps, (_, cell) = self.lstm(self.gru(self.convolve(x).transpose(1, 2))[0])
        return steps.reshape(x.size(0), -1), cell[0]


def transformer() -> nn.Module:
    encoder = nn.TransformerEncoderLayer(16, 4, 24, activation="gelu", batch_first=True)
    return nn.Sequential(nn.Linear(6, 16), encoder, nn.Flatten(), nn.Linear(160, 3), nn.Softmax(1))


def autoencoder() -> nn.Module:
    encoder = [nn.Conv2d(1, 8, 3, 2, 1), nn.GroupNorm(2, 8), nn.SiLU(), nn.AvgPool2d(2)]
    return nn.Sequential(*encoder, nn.Upsample(scale_factor=2, mode="bilinear"), nn.ConvTranspose2d(8, 1, 4, 2, 1))


def classifier() -> nn.Module:
    blocks = [
        nn.Conv2d(3, 8, 3, padding=1),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(8, 8, 3),
        nn.ReLU(),
    ]
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 4))


class Noise(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.inputs = iter(np.random.default_rng(1).normal(0, 0.3, (8, *shape)).astype("f4"))

    def get_next(self) -> dict[str, Array] | None:
        return next(({"x": values} for values in self.inputs), None)


def main(folder: Path) -> None:
    torch.manual_seed(0)
    image = (1, 3, 12, 12)
    shapes = {Recurrent: (1, 2, 16), transformer: (1, 10, 6), autoencoder: (1, 1, 16, 12), classifier: image}
    for make, shape in shapes.items():
        module, example = make().eval(), (torch.randn(shape),)
        for opset in (14, 20):
            path = folder / f"{make.__name__}-{opset}.onnx"
            batch = {"x": {0: "batch"}}
            torch.onnx.export(
                module, example, path, dynamo=False, opset_version=opset, input_names=["x"], dynamic_axes=batch
            )
            check(path)
        path = folder / f"{make.__name__}-dynamo.onnx"
        torch.onnx.export(module, example, path, dynamo=True, verbose=False)
        check(path)
    for per_channel in (False, True):
        path = folder / f"qdq-per-{'channel' if per_channel else 'tensor'}.onnx"
        quantization.quantize_static(folder / "classifier-14.onnx", path, Noise(image), per_channel=per_channel)
        check(path)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
