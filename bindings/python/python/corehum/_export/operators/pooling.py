"""Pools and reductions, matrix products among them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from corehum._export.errors import Unsupported
from corehum._export.graph import Graph, Operand, Value, unbatched
from corehum._export.operators.arithmetic import multiply
from corehum._export.operators.moves import permute, transpose, view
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
        even = _even_pool(graph, "average_pool", shape, x, axes)
        if even:
            return even
        for axis in range(-axes, 0):
            x = _average_unevenly(graph, x, axis, shape[axis])
        return x

    @converts(f"adaptive_max_pool{axes}d")
    def adaptive_max_pool(graph: Graph, shapes: list[Shape], x: Value, size: list[int]) -> list[Value | Unsupported]:
        even = _even_pool(graph, "max_pool", shapes[0], x, axes)
        return [even or Unsupported(f"output_size={size}, which does not divide {list(x.shape[-axes:])}"), _INDICES]


_register(1)
_register(2)


def _even_pool(graph: Graph, op: str, shape: Shape, x: Value, axes: int) -> Value | None:
    """An adaptive pool whose blocks are all the same size."""
    if shape == x.shape:
        return x
    if math.prod(shape[-axes:]) == 1:
        return _pool(graph, f"global_{op}", shape, x, axes, {})
    blocks = [divmod(length, count) for length, count in zip(x.shape[-axes:], shape[-axes:], strict=True)]
    if any(left_over for _, left_over in blocks):
        return None
    return _pool(graph, op, shape, x, axes, {"kernel": [block for block, _ in blocks]})


def _average_unevenly(graph: Graph, x: Value, axis: int, count: int) -> Value:
    length = x.shape[axis]
    weights = np.zeros((count, length), np.float32)
    for block, row in enumerate(weights):
        start, end = block * length // count, math.ceil((block + 1) * length / count)
        row[start:end] = 1 / (end - start)
    x = transpose(graph, (), x, axis, -1)
    return transpose(graph, (), linear(graph, (*x.shape[:-1], count), x, weights), axis, -1)


def _reduced_axes(x: Value, axes: Sequence[int] | None) -> list[int]:
    return sorted({axis % len(x.shape) for axis in axes or range(len(x.shape)) if x.shape[axis] > 1})


def _global_pool(graph: Graph, op: str, shape: Shape, x: Value) -> Value:
    """Reduces the trailing axes of `x`, however many `shape` has lost."""
    channels = math.prod(shape)
    held = x.layer.shape
    source = x.layer if held[0] == channels and len(held) in (2, 3) else graph.take(x, (channels, x.size // channels))
    return Value(graph.add(op, [source], (channels, *[1] * (len(source.shape) - 1))), shape)


@converts("mean.dim")
def mean(graph: Graph, shape: Shape, x: Value, axes: Sequence[int] | None, *_: Any) -> Value:
    axes = _reduced_axes(x, axes)
    if not axes:
        return x.view(shape)
    if math.prod(x.shape[: axes[0]]) == math.prod(shape):
        return _global_pool(graph, "global_average_pool", shape, x)
    source = graph.take(x, unbatched(x.shape))
    axes = [axis - len(x.shape) + len(source.shape) for axis in axes]
    kept = [length for axis, length in enumerate(source.shape) if axis not in axes]
    return Value(graph.add("mean", [source], kept, axes=axes), shape)


@converts("sum.dim_IntList")
def total(graph: Graph, shape: Shape, x: Value, axes: Sequence[int] | None, *_: Any) -> Value:
    return multiply(graph, shape, mean(graph, shape, x, axes), x.size // math.prod(shape))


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
    axes = _reduced_axes(x, axes)
    if not axes:
        return x.view(shape)
    order = [axis for axis in range(len(x.shape)) if axis not in axes] + axes
    return _global_pool(graph, "global_max_pool", shape, permute(graph, (), x, order))


@converts("max.dim")
def maximum_and_index(graph: Graph, shapes: list[Shape], x: Value, axis: int, _keep: bool) -> list[Value | Unsupported]:
    return [maximum(graph, shapes[0], x, [axis]), _INDICES]
