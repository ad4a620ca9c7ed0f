"""Activations, and arithmetic between tensors and numbers."""

import math
from functools import partial
from typing import Any

import numpy as np

from corehum._export.errors import Unsupported
from corehum._export.graph import Graph, Operand, Value
from corehum._export.operators.registry import HANDLERS, converts, require, require_fixed
from corehum._types import Floats, Shape, floats

_ACTIVATIONS = {"hardsigmoid": "hard_sigmoid", "hardswish": "hard_swish"} | {
    name: name for name in ("relu", "relu6", "sigmoid", "tanh", "silu")
}


def _activation(op: str, graph: Graph, _: Shape, x: Value) -> Value:
    return graph.map(op, x)


HANDLERS.update({name: partial(_activation, op) for name, op in _ACTIVATIONS.items()})


@converts("gelu")
def gelu(graph: Graph, _: Shape, x: Value, approximate: str) -> Value:
    return graph.map("gelu_tanh" if approximate == "tanh" else "gelu", x)


@converts("leaky_relu")
def leaky_relu(graph: Graph, _: Shape, x: Value, slope: float) -> Value:
    return graph.map("leaky_relu", x, slope=float(slope))


@converts("prelu")
def prelu(graph: Graph, shape: Shape, x: Value, slopes: Floats) -> Value:
    require_fixed(slopes)
    layer, axis = graph.along(x, 1)
    return Value(graph.add("prelu", [layer], layer.shape, {"weight": slopes.ravel()}, axis=axis), shape)


@converts("clamp.default", "clip.default", "hardtanh", "clamp_min.default")
def clamp(graph: Graph, _: Shape, x: Value, low: float | None, high: float | None = None) -> Value:
    low, high = (None if bound is None or math.isinf(bound) else float(bound) for bound in (low, high))
    if low == 0 and high in (None, 6):
        return graph.map("relu6" if high else "relu", x)
    return x if low is None and high is None else graph.map("clamp", x, min=low, max=high)


@converts("clamp_max.default")
def clamp_max(graph: Graph, shape: Shape, x: Value, high: float) -> Value:
    return clamp(graph, shape, x, None, high)


@converts("abs")
def absolute(graph: Graph, shape: Shape, x: Value) -> Value:
    return leaky_relu(graph, shape, x, -1)


@converts("softmax")
def softmax(graph: Graph, shape: Shape, x: Value, axis: int, _dtype: Any) -> Value:
    layer, axis = graph.along(x, axis)
    return Value(graph.add("softmax", [layer], layer.shape, axis=axis), shape)


@converts("log_softmax")
def log_softmax(graph: Graph, shape: Shape, x: Value, axis: int, _dtype: Any) -> Value:
    layer, axis = graph.along(x, axis)
    return Value(graph.add("log_softmax", [layer], layer.shape, axis=axis), shape)


@converts("add")
def add(graph: Graph, shape: Shape, a: Operand | float, b: Operand | float, alpha: float = 1) -> Value:
    if alpha != 1:
        b = multiply(graph, b.shape, b, alpha) if isinstance(b, Value) else floats(b) * np.float32(alpha)
    return _combine(graph, shape, "add", "shift", a, b)


@converts("sub", "subtract")
def subtract(graph: Graph, shape: Shape, a: Operand | float, b: Operand | float, alpha: float) -> Value:
    return add(graph, shape, a, b, -alpha)


@converts("rsub")
def subtract_from(graph: Graph, shape: Shape, a: Operand | float, b: Operand | float, alpha: float) -> Value:
    return add(graph, shape, b, a, -alpha)


@converts("mul", "multiply")
def multiply(graph: Graph, shape: Shape, a: Operand | float, b: Operand | float) -> Value:
    return _combine(graph, shape, "multiply", "scale", a, b)


@converts("div.Tensor", "div.Scalar", "true_divide")
def divide(graph: Graph, shape: Shape, a: Operand, b: Operand | float) -> Value:
    if isinstance(b, Value):
        raise Unsupported("a divisor that depends on the input")
    return multiply(graph, shape, a, floats(1 / floats(b)))


@converts("neg")
def negate(graph: Graph, shape: Shape, x: Value) -> Value:
    return multiply(graph, shape, x, -1)


@converts("pow.Tensor_Scalar", "square")
def square(graph: Graph, shape: Shape, x: Value, exponent: float = 2) -> Value:
    require(exponent == 2, f"exponent={exponent}")
    return multiply(graph, shape, x, x)


@converts("expand", "expand_as", "broadcast_to")
def expand(graph: Graph, shape: Shape, x: Value, *_: Any) -> Value:
    return x.view(shape) if x.size == math.prod(shape) else graph.resize("broadcast", x, shape, "shape_", shape)


def _combine(graph: Graph, shape: Shape, op: str, scalar_key: str, *pair: Operand | float) -> Value:
    x, other = pair if isinstance(pair[0], Value) else pair[::-1]
    assert isinstance(x, Value)
    if not isinstance(other, Value):
        other = floats(other)
        if other.size == 1:
            return graph.map("affine", x, **{scalar_key: other.item()}).view(shape)

    if x.size == other.size == math.prod(shape):
        return Value(graph.add(op, [x.layer, graph.take(other, x.layer.shape)], x.layer.shape), shape)
    batch = int(shape[0] == 1)
    operands = [graph.take(operand, _ranked(operand.shape, shape)[batch:]) for operand in (x, other)]
    return Value(graph.add(op, operands, shape[batch:]), shape)


def _ranked(shape: Shape, like: Shape) -> Shape:
    return (1,) * (len(like) - len(shape)) + shape
