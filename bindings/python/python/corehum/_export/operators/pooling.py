"""Pools and reductions, matrix products among them."""

import math
from collections.abc import Sequence
from typing import Any

from corehum._export.errors import Unsupported
from corehum._export.graph import Graph, Operand, Value, unbatched
from corehum._export.operators.arithmetic import multiply
from corehum._export.operators.moves import view
from corehum._export.operators.registry import compact, converts, require
from corehum._export.operators.weighted import linear
from corehum._types import Shape, floats

_INDICES = Unsupported("the positions of the maxima")


def _pool(
    graph: Graph, op: str, shape: Shape, x: Value, axes: int, sizes: dict[str, list[int]], **flags: bool
) -> Value:
    channels = math.prod(x.shape[:-axes])
    options: dict[str, Any] = {key: compact(size) for key, size in sizes.items() if size} | flags
    source = graph.take(x, (channels, *x.shape[-axes:]))
    return Value(graph.add(op, [source], (channels, *shape[-axes:]), **options), shape)


def _register(axes: int) -> None:
    @converts(f"max_pool{axes}d")
    def max_pool(graph: Graph, shape: Shape, x: Value, *options: Any) -> Value:
        sizes = dict(zip(("kernel", "stride", "padding", "dilation"), options, strict=False))
        return _pool(graph, "max_pool", shape, x, axes, sizes, ceil_mode=options[4])

    @converts(f"max_pool{axes}d_with_indices")
    def max_pool_with_indices(graph: Graph, shapes: list[Shape], *arguments: Any) -> list[Value | Unsupported]:
        return [max_pool(graph, shapes[0], *arguments), _INDICES]

    @converts(f"avg_pool{axes}d")
    def average_pool(graph: Graph, shape: Shape, x: Value, *options: Any) -> Value:
        sizes = dict(zip(("kernel", "stride", "padding"), options, strict=False))
        ceil_mode, count_include_pad, *divisor = options[3:]
        require(not any(divisor), "divisor_override")
        return _pool(
            graph, "average_pool", shape, x, axes, sizes, ceil_mode=ceil_mode, count_include_pad=count_include_pad
        )

    @converts(f"adaptive_avg_pool{axes}d")
    def adaptive_average_pool(graph: Graph, shape: Shape, x: Value, _size: list[int]) -> Value:
        return _pool(graph, "adaptive_average_pool", shape, x, axes, {"size": list(shape[-axes:])})

    @converts(f"adaptive_max_pool{axes}d")
    def adaptive_max_pool(graph: Graph, shapes: list[Shape], x: Value, _size: list[int]) -> list[Value | Unsupported]:
        return [_pool(graph, "adaptive_max_pool", shapes[0], x, axes, {"size": list(shapes[0][-axes:])}), _INDICES]


_register(1)
_register(2)


def _reduce(graph: Graph, op: str, shape: Shape, x: Value, axes: Sequence[int] | None) -> Value:
    axes = sorted({axis % len(x.shape) for axis in axes or range(len(x.shape)) if x.shape[axis] > 1})
    if not axes:
        return x.view(shape)
    held = x.layer.shape
    if math.prod(x.shape[: axes[0]]) == math.prod(shape) == held[0] and len(held) > 1:
        # All that follows the layer's first axis goes, however the module has viewed it.
        return Value(graph.add(op, [x.layer], held[:1], axes=list(range(1, len(held)))), shape)
    source = graph.take(x, unbatched(x.shape))
    axes = [axis - len(x.shape) + len(source.shape) for axis in axes]
    kept = [length for axis, length in enumerate(source.shape) if axis not in axes]
    return Value(graph.add(op, [source], kept or [1], axes=axes), shape)


@converts("mean.dim")
def mean(graph: Graph, shape: Shape, x: Value, axes: Sequence[int] | None, *_: Any) -> Value:
    return _reduce(graph, "mean", shape, x, axes)


@converts("sum.dim_IntList")
def total(graph: Graph, shape: Shape, x: Value, axes: Sequence[int] | None, *_: Any) -> Value:
    return _reduce(graph, "sum", shape, x, axes)


@converts("matmul", "mm", "bmm")
def matrix_product(graph: Graph, shape: Shape, left: Operand, right: Operand) -> Value:
    if isinstance(left, Value) and not isinstance(right, Value) and right.ndim <= 2:
        return linear(graph, shape, left, floats(right.T))
    # Attention weighs the steps of a sequence this way.
    require(left.size == left.shape[-1], "operands other than a constant matrix on the right, or one row on the left")
    require(math.prod(right.shape[:-2]) == 1, "a stack of matrices")
    rows = (left.size, right.size // left.size)
    terms = multiply(graph, rows, view(graph, rows, right), view(graph, (left.size, 1), left))
    return total(graph, shape, terms, [0])


@converts("amax")
def maximum(graph: Graph, shape: Shape, x: Value, axes: Sequence[int], *_: Any) -> Value:
    return _reduce(graph, "max", shape, x, axes)


@converts("max.dim")
def maximum_and_index(graph: Graph, shapes: list[Shape], x: Value, axis: int, _keep: bool) -> list[Value | Unsupported]:
    return [maximum(graph, shapes[0], x, [axis]), _INDICES]
