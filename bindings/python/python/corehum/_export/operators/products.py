"""Linear layers, matrix products and attention."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from corehum._export.graph import Graph, Layer, Operand, Value
from corehum._export.operators.arithmetic import add, combine, multiply
from corehum._export.operators.moves import gather, transpose
from corehum._export.operators.registry import converts, require
from corehum._types import Shape, floats


@converts("linear")
def linear(graph: Graph, shape: Shape, x: Operand, weight: Operand, bias: Operand | None = None) -> Value:
    if isinstance(weight, Value) or isinstance(bias, Value) or not isinstance(x, Value):
        require(isinstance(x, Value) or isinstance(weight, Value), "only its bias depending on the input")
        turned = transpose(graph, shape, weight) if isinstance(weight, Value) else weight.T
        product = matrix_product(graph, shape, x, turned)
        return product if bias is None else add(graph, shape, product, bias)
    weight = weight.reshape(-1, x.shape[-1])
    outputs, inputs = weight.shape
    if x.size == inputs:
        rows: Shape = ()
    else:
        rows = x.layer.shape[:-1] if x.layer.shape[-1] == inputs else (x.size // inputs,)
    layer = graph.add("linear", [graph.take(x, (*rows, inputs))], (*rows, outputs), {"weight": weight, "bias": bias})
    return Value(layer, shape)


def _trimmed(shape: Shape) -> Shape:
    """`shape` without the axes of length 1 that precede its matrices."""
    return _trimmed(shape[1:]) if len(shape) > 2 and shape[0] == 1 else shape


def _matrices(graph: Graph, operands: Sequence[Operand]) -> list[Layer]:
    return [graph.take(operand, _trimmed(operand.shape)) for operand in operands]


def _stack(layers: Sequence[Layer]) -> Shape:
    return np.broadcast_shapes(*(layer.shape[:-2] for layer in layers))


@converts("matmul", "mm", "bmm", "mv", "dot")
def matrix_product(graph: Graph, shape: Shape, left: Operand, right: Operand) -> Value:
    if isinstance(left, Value) and not isinstance(right, Value) and len(_trimmed(right.shape)) <= 2:
        return linear(graph, shape, left, floats(right.reshape(_trimmed(right.shape)).T))
    layers = _matrices(graph, [left, right])
    columns = layers[1].shape[-1:] if len(right.shape) > 1 else ()
    return Value(graph.add("matmul", layers, (*_stack(layers), *layers[0].shape[-2:-1], *columns) or [1]), shape)


@converts("addmm", "baddbmm")
def product_and_sum(
    graph: Graph, shape: Shape, addend: Operand, left: Operand, right: Operand, beta: float, alpha: float
) -> Value:
    if not isinstance(left, Value) and not isinstance(right, Value):
        return add(graph, shape, alpha * (left @ right), addend, beta)
    product = matrix_product(graph, shape, left, right)
    product = product if alpha == 1 else multiply(graph, shape, product, alpha)
    return add(graph, shape, product, addend, beta) if beta else product


@converts("einsum")
def einsum(graph: Graph, shape: Shape, equation: str, operands: Sequence[Operand], _path: Any) -> Value:
    layers = [graph.take(operand, operand.shape or [1]) for operand in operands]
    return Value(graph.add("einsum", layers, shape or [1], equation=equation), shape)


@converts("scaled_dot_product_attention")
def attention(
    graph: Graph,
    shape: Shape,
    query: Operand,
    key: Operand,
    value: Operand,
    mask: Any,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    shares_heads: bool,
) -> Value:
    require(not dropout, f"dropout_p={dropout}, which is random even in eval mode")
    if shares_heads:
        key, value = (_for_each_head(graph, operand, query.shape[-3]) for operand in (key, value))
    if is_causal:
        mask = np.tri(query.shape[-2], key.shape[-2], dtype=bool)
    if isinstance(mask, Value) and mask.is_truth:
        mask = combine("where", graph, mask.shape, mask, 0, -math.inf)
    elif isinstance(mask, np.ndarray) and mask.dtype == bool:
        mask = np.where(mask, 0, -math.inf)
    layers = _matrices(graph, [query, key, value, *([] if mask is None else [mask])])
    return Value(graph.add("attention", layers, (*_stack(layers), *shape[-2:]), scale=scale), shape)


def _for_each_head(graph: Graph, shared: Operand, heads: int) -> Operand:
    sources = np.arange(heads) // (heads // shared.shape[-3])
    if not isinstance(shared, Value):
        return shared.take(sources, -3)
    return gather(graph, (*shared.shape[:-3], heads, *shared.shape[-2:]), shared, -3, sources)
