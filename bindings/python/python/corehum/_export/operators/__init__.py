"""PyTorch's operators as layers.

A handler takes the graph, the shape that PyTorch gave the result, and the operator's arguments in the order of its
schema, with defaults filled in. A tensor arrives as a `Value` if it depends on the input, and otherwise as an array.
"""

from corehum._export.operators import arithmetic, lstm, moves, pooling, weighted
from corehum._export.operators.registry import HANDLERS

__all__ = ["HANDLERS", "arithmetic", "lstm", "moves", "pooling", "weighted"]
