"""Reductions over whole axes."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

from corehum._export.errors import Unsupported
from corehum._export.graph import Graph, Value, unbatched
from corehum._export.operators.arithmetic import combine
from corehum._export.operators.registry import converts
from corehum._types import Shape

Axes: TypeAlias = Sequence[int] | None


def _reduce(op: str, graph: Graph, shape: Shape, x: Value, axes: Axes, **options: Any) -> Value:
    axes = sorted({axis % len(x.shape) for axis in axes or range(len(x.shape)) if x.shape and x.shape[axis] > 1})
    if not axes and not options:
        return x.view(shape)
    if not axes:
        x, axes = x.view((x.size, 1)), [1]
    held = x.layer.shape
    if math.prod(x.shape[: axes[0]]) == math.prod(shape) == held[0] and len(held) > 1:
        # All that follows the layer's first axis goes, however the module has viewed it.
        return Value(graph.add(op, [x.layer], held[:1], axes=list(range(1, len(held))), **options), shape)
    source = graph.take(x, unbatched(x.shape))
    axes = [axis - len(x.shape) + len(source.shape) for axis in axes]
    kept = [length for axis, length in enumerate(source.shape) if axis not in axes]
    return Value(graph.add(op, [source], kept or [1], axes=axes, **options), shape)


def _over_axes(op: str, graph: Graph, shape: Shape, x: Value, axes: Axes = None, *_: Any) -> Value:
    return _reduce(op, graph, shape, x, axes)


def _over_all(op: str, graph: Graph, shape: Shape, x: Value, *_: Any) -> Value:
    return _reduce(op, graph, shape, x, None)


def _with_index(op: str, graph: Graph, shapes: list[Shape], x: Value, axis: int, _keep: bool) -> list[Any]:
    return [_reduce(op, graph, shapes[0], x, [axis]), Unsupported(f"the positions of the {op}ima")]


for _op, _name in {"mean": "mean.dim", "sum": "sum.dim_IntList", "max": "amax", "min": "amin"}.items():
    converts(_name)(partial(_over_axes, _op))
    converts(f"{_op}.default")(partial(_over_all, _op))
for _op in ("max", "min"):
    converts(f"{_op}.dim")(partial(_with_index, _op))


@converts("var.correction", "var.dim")
def variance(graph: Graph, shape: Shape, x: Value, axes: Axes, correction: float | None, _keep: bool) -> Value:
    return _reduce("variance", graph, shape, x, axes, correction=1.0 if correction is None else float(correction))


@converts("std.correction", "std.dim")
def deviation(graph: Graph, shape: Shape, *arguments: Any) -> Value:
    return graph.map("sqrt", variance(graph, shape, *arguments))


@converts("var_mean.correction")
def variance_and_mean(graph: Graph, shapes: list[Shape], x: Value, axes: Axes, *options: Any) -> list[Value]:
    return [variance(graph, shapes[0], x, axes, *options), _reduce("mean", graph, shapes[1], x, axes)]


@converts("linalg_vector_norm")
def norm(graph: Graph, shape: Shape, x: Value, order: float, axes: Axes, *_: Any) -> Value:
    return _reduce("norm", graph, shape, x, axes, order=float(order))


@converts("logsumexp")
def log_sum_exp(graph: Graph, shape: Shape, x: Value, axes: Axes, _keep: bool) -> Value:
    reduced = {axis % len(x.shape) for axis in axes or range(len(x.shape))}
    kept = tuple(1 if axis in reduced else length for axis, length in enumerate(x.shape))
    peak = _reduce("max", graph, kept, x, axes)
    weights = graph.map("exp", combine("subtract", graph, x.shape, x, peak))
    return combine("add", graph, kept, peak, graph.map("log", _reduce("sum", graph, kept, weights, axes))).view(shape)
