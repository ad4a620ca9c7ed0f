"""Arithmetic and logic between tensors and numbers. Truth is 1, and falsehood 0."""

import math
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from corehum._export.graph import Graph, Operand, Value
from corehum._export.operators.registry import HANDLERS, converts, require
from corehum._types import Shape, floats

Side: TypeAlias = Operand | float


def combine(op: str, graph: Graph, shape: Shape, *sides: Side) -> Value:
    """Applies an operator whose inputs broadcast to `shape`."""
    operands = [side if isinstance(side, Value) else floats(side).reshape(np.shape(side)) for side in sides]
    x = next(operand for operand in operands if isinstance(operand, Value))
    if x.size == math.prod(shape) and all(operand.size in (1, x.size) for operand in operands):
        held = x.layer.shape
        layers = [graph.take(operand, held if operand.size == x.size else [1]) for operand in operands]
        return Value(graph.add(op, layers, held), shape)
    batch = int(len(shape) > 1 and shape[0] == 1)
    layers = [graph.take(operand, _ranked(operand.shape, shape)[batch:] or [1]) for operand in operands]
    return Value(graph.add(op, layers, shape[batch:] or [1]), shape)


def _ranked(shape: Shape, like: Shape) -> Shape:
    return (1,) * (len(like) - len(shape)) + shape


def _commuting(op: str, scalar_key: str, graph: Graph, shape: Shape, *pair: Side) -> Value:
    x, other = pair if isinstance(pair[0], Value) else pair[::-1]
    assert isinstance(x, Value)
    if not isinstance(other, Value) and np.size(other) == 1:
        return graph.map("affine", x, **{scalar_key: floats(other).item()}).view(shape)
    return combine(op, graph, shape, x, other)


@converts("add")
def add(graph: Graph, shape: Shape, a: Side, b: Side, alpha: float = 1) -> Value:
    if alpha == -1 and isinstance(b, Value):
        return combine("subtract", graph, shape, a, b)
    if alpha != 1:
        b = multiply(graph, b.shape, b, alpha) if isinstance(b, Value) else np.float32(alpha) * np.asarray(b)
    return _commuting("add", "shift", graph, shape, a, b)


@converts("sub", "subtract")
def subtract(graph: Graph, shape: Shape, a: Side, b: Side, alpha: float) -> Value:
    return add(graph, shape, a, b, -alpha)


@converts("rsub")
def subtract_from(graph: Graph, shape: Shape, a: Side, b: Side, alpha: float) -> Value:
    return add(graph, shape, b, a, -alpha)


@converts("mul", "multiply")
def multiply(graph: Graph, shape: Shape, a: Side, b: Side) -> Value:
    return _commuting("multiply", "scale", graph, shape, a, b)


@converts("div", "divide", "true_divide")
def divide(graph: Graph, shape: Shape, a: Side, b: Side, rounding: str | None = None) -> Value:
    require(rounding is None, f"rounding_mode={rounding!r}")
    return combine("divide", graph, shape, a, b)


@converts("neg", "negative")
def negate(graph: Graph, shape: Shape, x: Value) -> Value:
    return multiply(graph, shape, x, -1)


@converts("pow")
def power(graph: Graph, shape: Shape, base: Side, exponent: Side) -> Value:
    if isinstance(base, Value) and not isinstance(exponent, Value) and np.size(exponent) == 1:
        return graph.map("power", base, exponent=floats(exponent).item()).view(shape)
    return combine("power", graph, shape, base, exponent)


def _swapped(op: str, graph: Graph, shape: Shape, a: Side, b: Side) -> Value:
    return combine(op, graph, shape, b, a)


for _op, _names in {
    "maximum": ("maximum", "max.other", "clamp_min.Tensor", "bitwise_or", "__or_", "__ior_"),
    "minimum": ("minimum", "min.other", "clamp_max.Tensor", "bitwise_and", "__and_", "__iand_"),
    "less": ("lt", "less"),
    "less_or_equal": ("le", "less_equal"),
    "equal": ("eq",),
    "where": ("where.self", "where.ScalarSelf", "where.ScalarOther", "where.Scalar"),
}.items():
    converts(*_names)(partial(combine, _op))
converts("gt", "greater")(partial(_swapped, "less"))
converts("ge", "greater_equal")(partial(_swapped, "less_or_equal"))


@converts("logical_not", "bitwise_not")
def negation(graph: Graph, shape: Shape, x: Value) -> Value:
    return combine("equal", graph, shape, x, 0)


@converts("ne", "not_equal")
def differs(graph: Graph, shape: Shape, a: Side, b: Side = 0) -> Value:
    return negation(graph, shape, combine("equal", graph, shape, a, b))


def _logic(op: str, graph: Graph, shape: Shape, *pair: Operand) -> Value:
    truths = [differs(graph, side.shape, side) if isinstance(side, Value) else side != 0 for side in pair]
    return combine(op, graph, shape, *truths)


HANDLERS.update(logical_and=partial(_logic, "minimum"), logical_or=partial(_logic, "maximum"))


@converts("masked_fill")
def masked_fill(graph: Graph, shape: Shape, x: Operand, mask: Operand, fill: Side) -> Value:
    return combine("where", graph, shape, mask, fill, x)


@converts("clamp.Tensor", "clip.Tensor")
def clamp_by_tensors(graph: Graph, shape: Shape, x: Value, low: Operand | None, high: Operand | None) -> Value:
    require(isinstance(x, Value), "a constant input")
    for op, bound in (("maximum", low), ("minimum", high)):
        x = x if bound is None else combine(op, graph, np.broadcast_shapes(x.shape, bound.shape), x, bound)
    return x


@converts("expand", "expand_as", "broadcast_to")
def expand(graph: Graph, shape: Shape, x: Value, *_: Any) -> Value:
    return x.view(shape) if x.size == math.prod(shape) else graph.resize("broadcast", x, shape, "shape_", shape)


@converts("copy", "fill")
def overwrite(graph: Graph, shape: Shape, _old: Operand, new: Value, *_: Any) -> Value:
    return expand(graph, shape, new)
