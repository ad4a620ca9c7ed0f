"""Writes ncnn's int8 form of a model, since its own quantiser is in no Python package.

Convolutions, dense layers, LSTMs and GRUs get int8 weights. A convolution that feeds only convolutions passes int8 on
to them. A model is a `.param` file with a line for each layer, and a `.bin` file with their arrays in the same order.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import ncnn
import numpy as np

from harness.contender import Array

CONVOLUTIONS = ("Convolution", "ConvolutionDepthWise")
# The gates of each recurrent layer, and the rows of its bias.
RECURRENT = {"LSTM": (4, 4), "GRU": (3, 4)}
# The settings that hold a layer's count of weights, and whether it has a bias.
WEIGHTS_AND_BIAS = {
    **dict.fromkeys((*CONVOLUTIONS, "Convolution1D", "Deconvolution"), (6, 5)),
    "InnerProduct": (2, 1),
}
# Other settings, by their numbers.
OUTPUTS, RECURRENT_WEIGHTS, DIRECTION, GROUPS, INT8 = 0, 1, 2, 7, 8
BIDIRECTIONAL, PASSES_INT8_ON = 2, 100
# Weights start with a tag for their type. Biases and scales are bare f32.
F32_TAG, INT8_TAG = bytes(4), (0x000D4B38).to_bytes(4, "little")


@dataclass
class _Layer:
    words: list[str]

    def __post_init__(self) -> None:
        self.kind, reads, writes = self.words[0], int(self.words[2]), int(self.words[3])
        self.inputs, self.outputs = self.words[4 : 4 + reads], self.words[4 + reads : 4 + reads + writes]

    def setting(self, number: int) -> int:
        return next((int(word.split("=")[1]) for word in self.words if word.startswith(f"{number}=")), 0)


def quantise(source: Path, target: Path, windows: Sequence[Mapping[str, Array]]) -> None:
    """`source` and `target` are the files' paths without `.param` and `.bin`."""
    lines = Path(f"{source}.param").read_text().splitlines()
    layers = [_Layer(line.split()) for line in lines[2:]]
    blobs = [layer.inputs[0] for layer in layers if layer.kind in (*CONVOLUTIONS, "InnerProduct")]
    scales = _activation_scales(source, blobs, windows)
    with Path(f"{source}.bin").open("rb") as file:
        arrays = [
            _recurrent(layer, file) if layer.kind in RECURRENT else _feed_forward(layer, file, layers, scales)
            for layer in layers
        ]
        if file.read(1):
            raise NotImplementedError("the model has weights of a kind of layer that is not known here")
    Path(f"{target}.param").write_text("\n".join([*lines[:2], *(" ".join(layer.words) for layer in layers), ""]))
    Path(f"{target}.bin").write_bytes(b"".join(arrays))


def _activation_scales(source: Path, blobs: Sequence[str], windows: Sequence[Mapping[str, Array]]) -> dict[str, bytes]:
    net = ncnn.Net()
    net.opt.lightmode, net.opt.num_threads = False, 1
    net.load_param(f"{source}.param")
    net.load_model(f"{source}.bin")
    largest = dict.fromkeys(blobs, 1e-9)
    for window in windows:
        with net.create_extractor() as extractor:
            for name, values in window.items():
                extractor.input(name, ncnn.Mat(np.ascontiguousarray(values[0])).clone())
            for blob in blobs:
                largest[blob] = max(largest[blob], np.abs(np.array(extractor.extract(blob)[1])).max())
    return {blob: np.float32(127 / value).tobytes() for blob, value in largest.items()}


def _feed_forward(layer: _Layer, file: BinaryIO, layers: Sequence[_Layer], scales: Mapping[str, bytes]) -> bytes:
    if layer.kind == "BatchNorm":
        return file.read(4 * 4 * layer.setting(OUTPUTS))
    if layer.kind not in WEIGHTS_AND_BIAS:
        return b""
    count, has_bias = map(layer.setting, WEIGHTS_AND_BIAS[layer.kind])
    weights, bias = _read(file, count), file.read(4 * has_bias * layer.setting(OUTPUTS))
    if layer.kind not in (*CONVOLUTIONS, "InnerProduct"):
        return F32_TAG + weights.tobytes() + bias
    grouped = layer.kind == "ConvolutionDepthWise"
    integers, weight_scales = _to_int8(weights, layer.setting(GROUPS if grouped else OUTPUTS))
    form, output_scale = 1 if grouped else 2, b""
    readers = _readers(layer, layers)
    if readers and all(each.kind in CONVOLUTIONS for each in (layer, *readers)):
        form, output_scale = form + PASSES_INT8_ON, scales[readers[0].inputs[0]]
    layer.words.append(f"{INT8}={form}")
    return integers + bias + weight_scales + scales[layer.inputs[0]] + output_scale


def _readers(layer: _Layer, layers: Sequence[_Layer]) -> list[_Layer]:
    """The layers that read this one's outputs, looking through the `Split` that shares one among several."""
    direct = (each for each in layers if set(each.inputs) & set(layer.outputs))
    return [reader for each in direct for reader in (_readers(each, layers) if each.kind == "Split" else [each])]


def _recurrent(layer: _Layer, file: BinaryIO) -> bytes:
    (gates, bias_rows), hidden = RECURRENT[layer.kind], layer.setting(OUTPUTS)
    units = hidden * (2 if layer.setting(DIRECTION) == BIDIRECTIONAL else 1)
    from_input, input_scales = _to_int8(_read(file, layer.setting(RECURRENT_WEIGHTS)), gates * units)
    bias = F32_TAG + _read(file, bias_rows * units).tobytes()
    from_state, state_scales = _to_int8(_read(file, gates * units * hidden), gates * units)
    layer.words.append(f"{INT8}=2")
    return from_input + bias + from_state + input_scales + state_scales


def _read(file: BinaryIO, count: int) -> Array:
    if file.read(4) != F32_TAG:
        raise NotImplementedError("the model has weights of a kind of layer that is not known here")
    return np.frombuffer(file.read(4 * count), np.float32)


def _to_int8(weights: Array, rows: int) -> tuple[bytes, bytes]:
    """The tagged and padded integers, and each row's scale."""
    matrix = weights.reshape(rows, -1)
    scales = 127 / np.abs(matrix).max(axis=1, keepdims=True).clip(1e-9)
    integers = np.rint(matrix * scales).astype(np.int8).tobytes()
    return INT8_TAG + integers + bytes(-len(integers) % 4), scales.astype(np.float32).tobytes()
