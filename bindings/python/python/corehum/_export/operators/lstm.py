"""LSTMs."""

import itertools

from corehum._export.errors import Unsupported
from corehum._export.graph import Graph, Operand, Value
from corehum._export.operators.moves import concatenate
from corehum._export.operators.registry import converts, require, require_fixed
from corehum._types import Floats, Shape


@converts("lstm.input")
def lstm(
    graph: Graph,
    shapes: list[Shape],
    x: Value,
    state: list[Operand],
    parameters: list[Floats],
    has_biases: bool,
    depth: int,
    dropout: float,
    training: bool,
    bidirectional: bool,
    batch_first: bool,
) -> list[Value | Unsupported]:
    """Each of the stacked layers is converted alone, so that any of their final states can be used."""
    require_fixed(*parameters)
    require(shapes[1] == shapes[2], "proj_size")
    require(not any(isinstance(part, Value) or part.any() for part in state), "an initial state that is not zero")
    require(not (training and dropout), "dropout in training mode")
    batch, steps = x.shape[:2] if batch_first else x.shape[1::-1]
    require(batch == 1, f"{batch} sequences for one example; is batch_first={batch_first} meant?")

    kinds = ["weight_ih", "weight_hh", "bias_ih", "bias_hh"][: 4 if has_biases else 2]
    directions = ["", "_reverse"][: 1 + bidirectional]
    names = [f"{kind}_l0{direction}" for direction, kind in itertools.product(directions, kinds)]
    width = shapes[0][-1]

    sequence, finals = graph.take(x, (steps, x.shape[-1])), []
    for level in range(depth):
        tensors = dict(zip(names, parameters[level * len(names) :], strict=False))
        finals.append(Value(graph.add("lstm", [sequence], [width], tensors, output="final"), (width,)))
        sequence = graph.add("lstm", [sequence], [steps, width], tensors, output="sequence")
    final = concatenate(graph, (), finals, 0).view(shapes[1])
    return [Value(sequence, shapes[0]), final, Unsupported("its cell state, `c_n`")]
