"""LiteRT's models, by litert-torch. Images are taken with their channels last, as its kernels want them."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

import litert_torch
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils
from ai_edge_quantizer import quantizer, recipe
from torch import Tensor, nn

from harness.convert import litert_lstm
from harness.convert.common import feeds, first_window


def _shuffle(x: Tensor, groups: int) -> Tensor:
    """With the channels last it takes one transposition rather than three."""
    grouped: Tensor = x.permute(0, 2, 3, 1).unflatten(3, (groups, -1))
    return grouped.transpose(3, 4).flatten(3).permute(0, 3, 1, 2)


def convert(network: nn.Module, inputs: Sequence[Tensor], folder: Path) -> None:
    network = copy.deepcopy(network)
    if isinstance(lstm := getattr(network, "lstm", None), nn.LSTM):
        network.lstm = litert_lstm.Marked(lstm)
    images = [index for index, tensor in enumerate(inputs) if tensor.dim() == 4]
    if images:
        network = litert_torch.to_channel_last_io(network, args=images)
    inputs = [tensor.movedim(1, -1).contiguous() if tensor.dim() == 4 else tensor for tensor in inputs]
    path = folder / "model.tflite"
    with mock.patch("torch.nn.functional.channel_shuffle", _shuffle):
        litert_torch.convert(network.eval(), first_window(inputs)).export(str(path))
    model = flatbuffer_utils.read_model_from_bytearray(bytearray(path.read_bytes()))
    litert_lstm.fuse(model)
    flatbuffer_utils.write_model(model, path)

    # This entry lets XNNPACK compute in f16 on a CPU that can.
    model.metadata.append(schema.MetadataT(name="reduced_precision_support", buffer=len(model.buffers)))
    model.buffers.append(schema.BufferT(data=list(b"fp16accfp16")))
    flatbuffer_utils.write_model(model, folder / "f16.tflite")

    windows = [{f"args_{index}": values for index, values in enumerate(feed.values())} for feed in feeds(inputs)]
    for name, steps in ("dynamic", recipe.dynamic_wi8_afp32()), ("static", recipe.static_wi8_ai8()):
        tool = quantizer.Quantizer(path, steps)
        for port in "INPUT", "OUTPUT":
            tool.update_quantization_recipe(".*", port, algorithm_key="no_quantize")
        ranges = tool.calibrate({"serving_default": windows}, num_threads=1)
        model = flatbuffer_utils.read_model_from_bytearray(tool.quantize(ranges).quantized_model)
        litert_lstm.quantise_weights(model)
        flatbuffer_utils.write_model(model, folder / f"{name}.tflite")
