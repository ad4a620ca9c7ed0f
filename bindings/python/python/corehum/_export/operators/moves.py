"""Operators that move numbers without changing them."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from corehum._export.graph import Graph, Operand, Value, unbatched
from corehum._export.operators.registry import converts, require, require_fixed
from corehum._types import Floats, Shape


@converts(
    *("view.default", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze", "ravel"),
    *("alias", "clone", "contiguous", "detach", "to", "_to_copy", "type_as", "_unsafe_view"),
)
def view(_: Graph, shape: Shape, x: Operand, *_arguments: Any) -> Operand:
    return x.view(shape) if isinstance(x, Value) else x.reshape(shape)


@converts("dropout", "feature_dropout", "alpha_dropout", "feature_alpha_dropout")
def dropout(_: Graph, _shape: Shape, x: Value, probability: float, training: bool) -> Value:
    require(not (training and probability), "training=True, which is random even in eval mode; pass `self.training`")
    return x


@converts("permute")
def permute(graph: Graph, _: Shape, x: Value, order: Sequence[int]) -> Value:
    order = [axis % len(x.shape) for axis in order]
    shape = tuple(x.shape[axis] for axis in order)
    lengths, moves = _simplest(x.shape, order)
    if len(moves) < 2:
        return x.view(shape)
    if moves in ([1, 0], [1, 0, 2]) and lengths[0] * lengths[1] == x.layer.shape[0]:
        return Value(graph.add("shuffle", [x.layer], x.layer.shape, groups=lengths[0]), shape)
    if x.shape[0] == 1 and order[0] == 0 and x.layer.shape == unbatched(x.shape):
        lengths, moves = x.layer.shape, [axis - 1 for axis in order[1:]]
    source = graph.take(x, lengths)
    return Value(graph.add("transpose", [source], [lengths[axis] for axis in moves], axes=moves), shape)


def _simplest(shape: Shape, order: list[int]) -> tuple[Shape, list[int]]:
    """The same transposition without axes of length 1, and with axes that stay side by side merged."""
    kept = [axis for axis, length in enumerate(shape) if length > 1]
    runs = _runs(kept.index(axis) for axis in order if axis in kept)
    before = sorted(runs, key=lambda run: run.start)
    return tuple(math.prod(shape[kept[axis]] for axis in run) for run in before), [before.index(run) for run in runs]


def _runs(indices: Iterable[int]) -> list[range]:
    runs: list[range] = []
    for index in indices:
        start = runs.pop().start if runs and runs[-1].stop == index else index
        runs.append(range(start, index + 1))
    return runs


@converts("transpose", "swapaxes", "swapdims", "t", "mT")
def transpose(graph: Graph, shape: Shape, x: Value, first: int = -2, second: int = -1) -> Value:
    order = list(range(len(x.shape)))
    if len(order) > 1:
        order[first], order[second] = order[second], order[first]
    return permute(graph, shape, x, order)


@converts("numpy_T")
def reverse_axes(graph: Graph, shape: Shape, x: Value) -> Value:
    return permute(graph, shape, x, range(len(shape))[::-1])


@converts("movedim", "moveaxis")
def move_axes(graph: Graph, shape: Shape, x: Value, source: Any, target: Any) -> Value:
    numbered = np.broadcast_to(0, range(len(shape)))
    return permute(graph, shape, x, np.moveaxis(numbered, source, target).shape)


@converts("channel_shuffle", "native_channel_shuffle")
def channel_shuffle(graph: Graph, shape: Shape, x: Value, groups: int) -> Value:
    grouped = x.view((shape[0], groups, shape[1] // groups, *shape[2:]))
    return transpose(graph, shape, grouped, 1, 2).view(shape)


def cut(graph: Graph, x: Value, axis: int, indices: range) -> Value:
    axis %= len(x.shape)
    shape = _resized(x.shape, axis, len(indices))
    require(indices, "an empty result")
    if shape == x.shape:
        return x
    if len(x.layer.shape) == 1 and axis < len(shape) - 1 and math.prod(shape[:axis]) == indices.step == 1:
        # Whole rows of a vector that is viewed as a matrix, as `h_n` is, are one run of that vector.
        row = math.prod(shape[axis + 1 :])
        return cut(graph, x.view([x.size]), 0, range(indices.start * row, indices.stop * row)).view(shape)
    layer, axis = graph.along(x, axis)
    bounds: dict[str, Any] = {"start": indices.start, "end": indices[-1] + 1, "step": indices.step}
    return Value(graph.add("slice", [layer], _resized(layer.shape, axis, len(indices)), axis=axis, **bounds), shape)


def _resized(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


@converts("slice")
def slice_(graph: Graph, _: Shape, x: Value, axis: int, start: int | None, end: int | None, step: int) -> Value:
    return cut(graph, x, axis, range(x.shape[axis])[start:end:step])


@converts("narrow.default")
def narrow(graph: Graph, _: Shape, x: Value, axis: int, start: int, length: int) -> Value:
    return cut(graph, x, axis, range(x.shape[axis])[start:][:length])


@converts("select")
def select(graph: Graph, shape: Shape, x: Value, axis: int, index: int) -> Value:
    return narrow(graph, shape, x, axis, index, 1).view(shape)


@converts("chunk", "split", "split_with_sizes", "tensor_split")
def split(graph: Graph, shapes: list[Shape], x: Value, _sizes: Any, axis: int) -> list[Value]:
    edges = itertools.accumulate((shape[axis] for shape in shapes), initial=0)
    return [cut(graph, x, axis, range(start, end)) for start, end in itertools.pairwise(edges)]


@converts("unbind")
def unbind(graph: Graph, shapes: list[Shape], x: Value, axis: int) -> list[Value]:
    return [select(graph, shape, x, axis, index) for index, shape in enumerate(shapes)]


@converts("cat", "concat", "concatenate")
def concatenate(graph: Graph, _: Shape, parts: Sequence[Operand], axis: int) -> Value:
    parts = [part for part in parts if part.size]
    first = next(part for part in parts if isinstance(part, Value))
    if len(parts) == 1:
        return first
    axis %= len(first.shape)
    length = sum(part.shape[axis] for part in parts)
    shape = _resized(first.shape, axis, length)
    frames = [graph.along(part, axis) for part in parts if isinstance(part, Value)]
    frame, own = min(frames, key=lambda frame: len(frame[0].shape))
    layers = [graph.take(part, _resized(frame.shape, own, part.shape[axis])) for part in parts]
    return Value(graph.add("concatenate", layers, _resized(frame.shape, own, length), axis=own), shape)


@converts("stack")
def stack(graph: Graph, shape: Shape, parts: Sequence[Operand], axis: int) -> Value:
    one = _resized(shape, axis % len(shape), 1)
    return concatenate(graph, shape, [view(graph, one, part) for part in parts], axis)


@converts("hstack")
def stack_columns(graph: Graph, shape: Shape, parts: Sequence[Operand]) -> Value:
    return concatenate(graph, shape, parts, min(1, len(shape) - 1))


@converts("index_select")
def gather(graph: Graph, shape: Shape, x: Value, axis: int, indices: Iterable[float]) -> Value:
    require_fixed(indices)
    layer, axis = graph.along(x, axis)
    chosen = [int(index) for index in indices]
    require(chosen, "an empty result")
    return Value(
        graph.add("gather", [layer], _resized(layer.shape, axis, len(chosen)), axis=axis, indices=chosen), shape
    )


@converts("index.Tensor")
def index(graph: Graph, shape: Shape, x: Value, indices: list[Floats | None]) -> Value:
    chosen = [(axis, positions) for axis, positions in enumerate(indices) if positions is not None]
    require(len(chosen) == 1, "lists of indices on more than one axis")
    axis, positions = chosen[0]
    require_fixed(positions)
    positions = positions.nonzero()[0] if positions.dtype == bool else positions  # type: ignore[assignment]
    return gather(graph, shape, x, axis, positions.ravel()).view(shape)


@converts("flip")
def flip(graph: Graph, shape: Shape, x: Value, axes: list[int]) -> Value:
    for axis in axes:
        layer, own = graph.along(x, axis)
        x = Value(graph.add("flip", [layer], layer.shape, axes=own), shape)
    return x


@converts("repeat", "tile")
def repeat(graph: Graph, shape: Shape, x: Value, counts: list[int]) -> Value:
    return graph.resize("repeat", x, shape, "counts", [1] * (len(shape) - len(counts)) + list(counts))


@converts("pad")
def pad(graph: Graph, shape: Shape, x: Value, margins: list[int], mode: str, fill: float | None) -> Value:
    # PyTorch lists the last axis first, and may leave the first ones out.
    pairs = [margins[side : side + 2] or [0, 0] for side in range(0, 2 * len(shape), 2)][::-1]
    return graph.resize("pad", x, shape, "padding", pairs, mode=mode, value=fill)
