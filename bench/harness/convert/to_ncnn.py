"""ncnn's models, by pnnx."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pnnx
import torch
from torch import Tensor, nn

from harness.convert import ncnn_int8
from harness.convert.common import feeds, first_window, run


class _FinalStatesFromSequence(nn.Module):
    """A bidirectional LSTM for ncnn, which cannot index `h_n`. The ends of the sequence hold the same values."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.lstm = lstm

    def forward(self, x: Tensor) -> tuple[Any, ...]:
        sequence, hidden = self.lstm(x)[0], self.lstm.hidden_size
        return sequence, ((sequence[:, -1, :hidden], sequence[:, 0, hidden:]), None)


def convert(network: nn.Module, inputs: Sequence[Tensor], folder: Path) -> None:
    network, example = copy.deepcopy(network), first_window(inputs)
    if isinstance(lstm := getattr(network, "lstm", None), nn.LSTM):
        network.lstm = _FinalStatesFromSequence(lstm)
    torch.jit.trace(network.eval(), example, check_trace=False).save(str(folder / "model.pt"))
    shapes = ",".join(str(list(tensor.shape)).replace(" ", "") for tensor in example)
    run([pnnx.EXEC_PATH, "model.pt", f"inputshape={shapes}", "fp16=0"], folder)
    for leftover in [folder / "model.pt", *folder.glob("model.pnnx.*"), *folder.glob("model_*.py")]:
        leftover.unlink()
    ncnn_int8.quantise(folder / "model.ncnn", folder / "int8.ncnn", feeds(inputs))
