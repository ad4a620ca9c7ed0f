"""The ONNX file, and ONNX Runtime's f16 and int8 forms of it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import onnx
import torch
from onnxruntime import quantization
from onnxruntime.transformers.float16 import convert_float_to_float16
from torch import Tensor, nn

from harness.convert.common import feeds, first_window


def convert(network: nn.Module, inputs: Sequence[Tensor], folder: Path) -> None:
    path, windows = folder / "model.onnx", feeds(inputs)
    names = list(windows[0])
    torch.onnx.export(network, first_window(inputs), path, input_names=names, output_names=["logits"], dynamo=False)
    onnx.save(convert_float_to_float16(onnx.load(path), keep_io_types=True), folder / "f16.onnx")

    prepared, static = folder / "prepared.onnx", folder / "static.onnx"
    quantization.quant_pre_process(path, prepared, skip_symbolic_shape=True)
    # Dynamic ranges make convolutions slower than in f32.
    quantization.quantize_dynamic(prepared, folder / "dynamic.onnx", op_types_to_quantize=["LSTM", "MatMul"])
    reader = SimpleNamespace(get_next=partial(next, iter(windows), None))
    quantization.quantize_static(prepared, static, reader, per_channel=True)
    # An LSTM has only the dynamic form.
    if any(isinstance(layer, nn.LSTM) for layer in network.modules()):
        quantization.quantize_dynamic(static, static, op_types_to_quantize=["LSTM"])
    prepared.unlink()
