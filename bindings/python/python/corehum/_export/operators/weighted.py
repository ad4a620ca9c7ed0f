"""Convolutions and normalisation."""

import math
from typing import Any

from corehum._export.graph import Graph, Value, unbatched
from corehum._export.operators.registry import compact, converts, require, require_fixed
from corehum._types import Floats, Shape


def _slide(op: str, graph: Graph, shape: Shape, x: Value, weight: Floats, bias: Floats | None, **options: Any) -> Value:
    require_fixed(weight, bias)
    # The batch axis stays if frames or channels are folded into it.
    rank = weight.ndim - (math.prod(x.shape[: 1 - weight.ndim]) == 1)
    options = {key: compact(option) if isinstance(option, list) else option for key, option in options.items()}
    source, tensors = graph.take(x, x.shape[-rank:]), {"weight": weight, "bias": bias}
    return Value(graph.add(op, [source], shape[-rank:], tensors, **options), shape)


@converts("conv1d", "conv2d")
def convolution(graph: Graph, shape: Shape, x: Value, weight: Floats, bias: Floats | None, *options: Any) -> Value:
    keys = ("stride", "padding", "dilation", "groups")
    return _slide("conv", graph, shape, x, weight, bias, **dict(zip(keys, options, strict=True)))


@converts("conv_transpose1d", "conv_transpose2d")
def transposed(graph: Graph, shape: Shape, x: Value, weight: Floats, bias: Floats | None, *options: Any) -> Value:
    keys = ("stride", "padding", "output_padding", "groups", "dilation")
    return _slide("conv_transpose", graph, shape, x, weight, bias, **dict(zip(keys, options, strict=True)))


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


@converts("group_norm")
def group_norm(
    graph: Graph, shape: Shape, x: Value, groups: int, weight: Floats | None, bias: Floats | None, eps: float, *_: Any
) -> Value:
    require_fixed(weight, bias)
    source, tensors = graph.take(x, unbatched(shape)), {"weight": weight, "bias": bias}
    axis = int(source.shape == shape)
    return Value(graph.add("group_norm", [source], source.shape, tensors, groups=groups, axis=axis, eps=eps), shape)


@converts("instance_norm")
def instance_norm(graph: Graph, shape: Shape, x: Value, *options: Any) -> Value:
    weight, bias, mean, variance, uses_own_statistics, momentum, eps, cudnn = options
    if uses_own_statistics:
        return group_norm(graph, shape, x, shape[1], weight, bias, eps)
    return batch_norm(graph, shape, x, weight, bias, mean, variance, False, momentum, eps, cudnn)
