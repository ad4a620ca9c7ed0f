"""Converts a PyTorch network for each peer. A converter that fails leaves its log, and its peer fails to load."""

from __future__ import annotations

import copy
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import pnnx
import torch
from torch import Tensor, nn

# MNN's own command wraps this call in an upload of usage statistics.
MNN_CONVERT = "import sys, _tools; _tools.mnnconvert(sys.argv)"


class _FinalStatesFromSequence(nn.Module):
    """A bidirectional LSTM for ncnn, which cannot index `h_n`. The ends of the sequence hold the same values."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.lstm = lstm

    def forward(self, x: Tensor) -> tuple[Any, ...]:
        sequence, hidden = self.lstm(x)[0], self.lstm.hidden_size
        return sequence, ((sequence[:, -1, :hidden], sequence[:, 0, hidden:]), None)


def _shuffle(x: Tensor, groups: int) -> Tensor:
    """The form of `channel_shuffle` that exports to ONNX, and that converters recognise."""
    batch, channels, height, width = map(int, x.shape)
    grouped = x.view(batch, groups, channels // groups, height, width)
    return grouped.transpose(1, 2).contiguous().view(batch, channels, height, width)


def convert(network: nn.Module, inputs: Sequence[Tensor], folder: Path) -> None:
    names = [f"in{index}" for index in range(len(inputs))]
    for_ncnn = copy.deepcopy(network)
    if isinstance(lstm := getattr(for_ncnn, "lstm", None), nn.LSTM):
        for_ncnn.lstm = _FinalStatesFromSequence(lstm)
    with mock.patch("torch.nn.functional.channel_shuffle", _shuffle):
        onnx = folder / "model.onnx"
        torch.onnx.export(network, tuple(inputs), onnx, input_names=names, output_names=["logits"], dynamo=False)
        torch.jit.trace(for_ncnn.eval(), tuple(inputs)).save(str(folder / "model.pt"))

    shapes = ",".join(str(list(tensor.shape)).replace(" ", "") for tensor in inputs)
    # MNN's default form of an LSTM, a loop of small operators, fails to run.
    mnn = ["-f", "ONNX", "--modelFile", "model.onnx", "--MNNModel", "model.mnn", "--useOriginRNNImpl"]
    commands = [
        [pnnx.EXEC_PATH, "model.pt", f"inputshape={shapes}", "fp16=0"],
        [sys.executable, "-c", MNN_CONVERT, *mnn],
    ]
    with (folder / "convert.log").open("w") as log:
        for command in commands:
            subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=False)
    for leftover in [folder / "model.pt", *folder.glob("model.pnnx.*"), *folder.glob("model_*.py")]:
        leftover.unlink()
