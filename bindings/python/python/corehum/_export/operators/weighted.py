"""Convolutions, linear layers and normalisation."""

import math
from typing import Any

from corehum._export.graph import Graph, Value
from corehum._export.operators.registry import compact, converts, require, require_fixed
from corehum._types import Floats, Shape


@converts("conv1d", "conv2d")
def convolution(
    graph: Graph,
    shape: Shape,
    x: Value,
    weight: Floats,
    bias: Floats | None,
    stride: list[int],
    padding: list[int] | str,
    dilation: list[int],
    groups: int,
) -> Value:
    require_fixed(weight, bias)
    axes = weight.ndim - 2
    require(math.prod(x.shape[: -axes - 1]) == 1, "frames or channels folded into the batch axis")
    padding_option = padding if isinstance(padding, str) else compact(padding)
    options: dict[str, Any] = {"stride": compact(stride), "dilation": compact(dilation), "groups": groups}
    source, tensors = graph.take(x, x.shape[-axes - 1 :]), {"weight": weight, "bias": bias}
    return Value(graph.add("conv", [source], shape[-axes - 1 :], tensors, padding=padding_option, **options), shape)


@converts("linear")
def linear(graph: Graph, shape: Shape, x: Value, weight: Floats, bias: Floats | None = None) -> Value:
    require_fixed(weight, bias)
    weight = weight.reshape(-1, x.shape[-1])
    outputs, inputs = weight.shape
    if x.size == inputs:
        rows: Shape = ()
    else:
        rows = x.layer.shape[:-1] if x.layer.shape[-1] == inputs else (x.size // inputs,)
    layer = graph.add("linear", [graph.take(x, (*rows, inputs))], (*rows, outputs), {"weight": weight, "bias": bias})
    return Value(layer, shape)


@converts("layer_norm")
def layer_norm(
    graph: Graph,
    shape: Shape,
    x: Value,
    inner: list[int],
    weight: Floats | None,
    bias: Floats | None,
    eps: float,
    _cudnn: bool,
) -> Value:
    require_fixed(weight, bias)
    source = graph.take(x, shape[1:] if len(shape) > len(inner) and shape[0] == 1 else shape)
    tensors = {"weight": weight, "bias": bias}
    return Value(graph.add("layer_norm", [source], source.shape, tensors, axes=len(inner), eps=eps), shape)


@converts("batch_norm")
def batch_norm(
    graph: Graph,
    shape: Shape,
    x: Value,
    weight: Floats | None,
    bias: Floats | None,
    mean: Floats | None,
    variance: Floats | None,
    training: bool,
    _momentum: float,
    eps: float,
    _cudnn: bool,
) -> Value:
    require_fixed(weight, bias, mean, variance)
    require(not training, "the statistics of each batch (training=True or track_running_stats=False)")
    layer, axis = graph.along(x, 1)
    tensors = {"weight": weight, "bias": bias, "running_mean": mean, "running_var": variance}
    return Value(graph.add("batch_norm", [layer], layer.shape, tensors, eps=eps, axis=axis), shape)
