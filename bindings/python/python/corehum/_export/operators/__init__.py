"""PyTorch's operators as layers.

A handler takes the graph, the shape that PyTorch gave the result, and the operator's arguments in the order of its
schema, with defaults filled in. A tensor arrives as a `Value` if it depends on the input, and otherwise as an array.
An operator without a handler is converted by the simpler ones that PyTorch makes it of, if those have handlers.
"""

from corehum._export.operators import (
    activations,
    arithmetic,
    moves,
    pooling,
    products,
    recurrent,
    reductions,
    upsampling,
    weighted,
)
from corehum._export.operators.registry import HANDLERS

__all__ = [
    "HANDLERS",
    "activations",
    "arithmetic",
    "moves",
    "pooling",
    "products",
    "recurrent",
    "reductions",
    "upsampling",
    "weighted",
]
