"""LSTMs and GRUs."""

import itertools
from functools import partial

from corehum._export.errors import Unsupported
from corehum._export.graph import Graph, Layer, Operand, Value
from corehum._export.operators.moves import concatenate, cut, transpose
from corehum._export.operators.registry import converts, require, require_fixed
from corehum._types import Floats, Shape

_SEQUENCE, _HIDDEN, _CELL = range(3)


def _recurrent(
    op: str,
    graph: Graph,
    shapes: list[Shape],
    x: Value,
    initial: Operand | list[Operand],
    parameters: list[Floats],
    has_biases: bool,
    depth: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
) -> list[Value | Unsupported]:
    """Each of the stacked layers is converted alone, so that any of their final states can be used."""
    require(isinstance(x, Value), "a constant input")
    require_fixed(*parameters)
    require(shapes[_HIDDEN] == shapes[-1], "proj_size")
    require(not (training and dropout), "dropout in training mode")
    x = x if batch_first else transpose(graph, (), x, 0, 1)
    (count, steps, _), width = x.shape, shapes[_SEQUENCE][-1]
    require(
        count == 1 or steps > 1, f"{count} sequences of one step for one example; is batch_first={batch_first} meant?"
    )

    kinds = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"][: 4 if has_biases else 2]
    directions = ["", "_reverse"][: 1 + bidirectional]
    names = [f"{kind}_l0{direction}" for direction, kind in itertools.product(directions, kinds)]
    states = initial if isinstance(initial, list) else [initial]
    states = states if any(isinstance(state, Value) or state.any() for state in states) else []
    lead, has_cell, units = (count,) * (count > 1), _CELL in graph.wanted, width // len(directions)

    finals: dict[int, list[Value]] = {_HIDDEN: [], _CELL: []}
    for level in range(depth):
        rows = range(level * len(directions), (level + 1) * len(directions))
        inputs = [graph.take(x, (*lead, *x.shape[1:])), *(_rows(graph, state, rows) for state in states)]
        tensors = dict(zip(names, parameters[level * len(names) :], strict=False))
        if level == depth - 1 and graph.wanted == {_HIDDEN}:
            result = Value(graph.add(op, inputs, (*lead, width), tensors, output="final"), (count, 1, width))
            x, ends = result, {_HIDDEN: [0, 0]}
            if count == 1:
                # The directions already lie in order. Left whole, the layer keeps its module's name, as do its tensors.
                finals[_HIDDEN].append(result.view([width]))
                break
        else:
            output, shape = "sequence_and_cell" if has_cell else "sequence", (steps + has_cell, width)
            result = Value(graph.add(op, inputs, (*lead, *shape), tensors, output=output), (count, *shape))
            x, ends = cut(graph, result, 1, range(steps)), {_HIDDEN: [steps - 1, 0], _CELL: [steps, steps]}
        for kind, direction in itertools.product(graph.wanted - {_SEQUENCE}, range(len(directions))):
            step = cut(graph, result, 1, range(ends[kind][direction], ends[kind][direction] + 1))
            finals[kind].append(
                cut(graph, step, 2, range(direction * units, (direction + 1) * units)).view([count * units])
            )
    results = {kind: concatenate(graph, (), parts, 0).view(shapes[kind]) for kind, parts in finals.items() if parts}
    results[_SEQUENCE] = x if batch_first else transpose(graph, (), x, 0, 1)
    return [results[kind] if kind in graph.wanted else Unsupported() for kind in range(len(shapes))]


def _rows(graph: Graph, state: Operand, rows: range) -> Layer:
    part = cut(graph, state, 0, rows) if isinstance(state, Value) else state[rows.start : rows.stop]
    return graph.take(part, part.shape)


for _op in ("lstm", "gru"):
    converts(f"{_op}.input")(partial(_recurrent, _op))
