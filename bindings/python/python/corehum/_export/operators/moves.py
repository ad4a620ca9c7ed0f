"""Operators that move numbers without changing them."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corehum._export.graph import Graph, Operand, Value, unbatched
from corehum._export.operators.registry import converts, require, require_fixed
from corehum._types import Floats, Shape

# Up to this many runs of neighbours are written as slices, and more as a list of every index.
_MOST_RUNS = 64


@converts(
    *("view.default", "view_as", "reshape", "reshape_as", "flatten", "unflatten", "squeeze", "unsqueeze", "ravel"),
    *("alias", "clone", "contiguous", "detach", "to", "_to_copy", "type_as", "_unsafe_view", "lift_fresh_copy"),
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


@converts("chunk", "split", "split_with_sizes", "tensor_split", "unsafe_chunk", "unsafe_split")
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


@converts("index.Tensor", "_unsafe_index.Tensor")
def index(graph: Graph, shape: Shape, x: Value, indices: list[Floats | None]) -> Value:
    require_fixed(*indices)
    chosen = [(axis, positions) for axis, positions in enumerate(indices) if positions is not None]
    if len(chosen) == 1 and chosen[0][1].dtype.kind != "b":
        return gather(graph, shape, x, chosen[0][0], chosen[0][1].ravel()).view(shape)
    key: Any = tuple(slice(None) if positions is None else positions for positions in indices)
    return pick(graph, shape, x, _numbered(x)[key])


@converts("gather")
def take_along(graph: Graph, shape: Shape, x: Value, axis: int, indices: Any, _sparse: bool) -> Value:
    require_fixed(indices)
    key = list(np.indices(shape, sparse=True))
    key[axis] = indices
    return pick(graph, shape, x, _numbered(x)[tuple(key)])


def _numbered(x: Operand) -> NDArray[np.intp]:
    return np.arange(x.size).reshape(x.shape)


def pick(graph: Graph, shape: Shape, x: Value, positions: NDArray[np.intp]) -> Value:
    """The numbers at `positions` of the flattened `x`."""
    require(positions.size, "an empty result")
    flat, runs = x.view([x.size]), _runs(positions.ravel().tolist())
    if len(runs) > _MOST_RUNS:
        return gather(graph, shape, flat, 0, positions.ravel())
    return concatenate(graph, (), [cut(graph, flat, 0, run) for run in runs], 0).view(shape)


def rewritten(graph: Graph, operands: Sequence[Operand], addresses: Sequence[NDArray[np.intp]]) -> Value:
    """The first operand, after the second was written to the same memory. Each number of both has an address there."""
    (old, new), both = operands, np.concatenate(addresses)
    latest = np.zeros(both.max() + 1, np.intp)
    latest[addresses[0]], latest[addresses[1]] = np.split(np.arange(both.size), [old.size])
    positions = latest[addresses[0]]
    if isinstance(new, Value) and positions.min() >= old.size:
        return pick(graph, old.shape, new, positions - old.size)
    joined = concatenate(graph, (), [view(graph, (part.size,), part) for part in operands], 0)
    return pick(graph, old.shape, joined, positions)


@converts("unfold")
def unfold(graph: Graph, shape: Shape, x: Value, axis: int, size: int, step: int) -> Value:
    axis %= len(x.shape)
    starts = step * np.arange(shape[axis])
    framed = (*shape[: axis + 1], size, *shape[axis + 1 : -1])
    frames = gather(graph, framed, x, axis, np.add.outer(starts, np.arange(size)).ravel())
    return move_axes(graph, shape, frames, axis + 1, -1)


@converts("roll")
def roll(graph: Graph, shape: Shape, x: Value, shifts: list[int], axes: list[int]) -> Value:
    if not axes:
        return roll(graph, (x.size,), x.view([x.size]), shifts, [0]).view(shape)
    for shift, axis in zip(shifts, axes, strict=True):
        layer, own = graph.along(x, axis)
        x = Value(graph.add("roll", [layer], layer.shape, axis=own, shift=shift), shape)
    return x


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


@converts("constant_pad_nd")
def pad_with_value(graph: Graph, shape: Shape, x: Value, margins: list[int], fill: float) -> Value:
    return pad(graph, shape, x, margins, "constant", fill)
