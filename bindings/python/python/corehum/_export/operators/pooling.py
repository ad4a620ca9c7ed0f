"""Pools."""

import math
from typing import Any

from corehum._export.errors import Unsupported
from corehum._export.graph import Graph, Value
from corehum._export.operators.registry import compact, converts, require
from corehum._types import Shape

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
