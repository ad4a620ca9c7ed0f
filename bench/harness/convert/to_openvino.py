"""OpenVINO's int8 model, by NNCF. For f32 and f16 it reads the ONNX file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import nncf
import openvino as ov
from torch import Tensor, nn

from harness.convert.common import feeds


def convert(network: nn.Module, inputs: Sequence[Tensor], folder: Path) -> None:
    model, windows = ov.Core().read_model(folder / "model.onnx"), feeds(inputs)
    # Correcting the biases takes long, and leaves the model's speed as it is.
    settings = nncf.AdvancedQuantizationParameters(disable_bias_correction=True)
    quantised = nncf.quantize(model, nncf.Dataset(windows), subset_size=len(windows), advanced_parameters=settings)
    ov.save_model(quantised, folder / "int8.xml", compress_to_fp16=False)
