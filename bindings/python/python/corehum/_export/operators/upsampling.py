"""Nearest and linear resizing."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from corehum._export.graph import Graph, Value
from corehum._export.operators.moves import gather
from corehum._export.operators.registry import converts
from corehum._types import Shape


def _upsample(graph: Graph, shape: Shape, x: Value, **options: Any) -> Value:
    channels = math.prod(shape[:2])
    source = graph.take(x, (channels, *x.shape[2:]))
    return Value(graph.add("upsample", [source], (channels, *shape[2:]), size=list(shape[2:]), **options), shape)


@converts("upsample_nearest1d.vec", "upsample_nearest2d.vec", "upsample_nearest3d.vec")
def nearest(graph: Graph, shape: Shape, x: Value, _size: Any, scales: Sequence[float] | None) -> Value:
    return _upsample(graph, shape, x, scales=scales)


@converts("upsample_linear1d.vec", "upsample_bilinear2d.vec", "upsample_trilinear3d.vec")
def linear(graph: Graph, shape: Shape, x: Value, _size: Any, corners: bool, scales: Sequence[float] | None) -> Value:
    return _upsample(graph, shape, x, mode="linear", align_corners=corners, scales=scales)


@converts("_upsample_nearest_exact1d.vec", "_upsample_nearest_exact2d.vec")
def nearest_to_centres(graph: Graph, shape: Shape, x: Value, _size: Any, scales: Sequence[float] | None) -> Value:
    for axis in range(2, len(shape)):
        step = np.float32(1 / scales[axis - 2] if scales else x.shape[axis] / shape[axis])
        sources = np.minimum((np.arange(shape[axis], dtype=np.float32) + 0.5) * step, x.shape[axis] - 1)
        x = gather(graph, (*shape[: axis + 1], *x.shape[axis + 1 :]), x, axis, sources)
    return x
