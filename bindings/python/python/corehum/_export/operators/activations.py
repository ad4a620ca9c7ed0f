"""Functions of each number alone, and the softmax."""

import math
from functools import partial
from typing import Any

from corehum._export.graph import Graph, Value
from corehum._export.operators.registry import HANDLERS, converts, require, require_fixed
from corehum._types import Floats, Shape

_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805
# From here up, a softplus is its input to within rounding, so PyTorch's switch to that input changes nothing.
_STRAIGHT_SOFTPLUS = 15

_NAMES = {"hardsigmoid": "hard_sigmoid", "hardswish": "hard_swish", "sgn": "sign", "round.default": "round"}
_NAMES |= {name: name for name in ("relu", "relu6", "sigmoid", "tanh", "silu", "mish")}
_NAMES |= {name: name for name in ("abs", "sign", "floor", "sqrt", "exp", "log", "erf")}


def between(op: str, graph: Graph, _: Shape, x: Value, before: float = 1, after: float = 1, **options: Any) -> Value:
    """Applies `op` between two scales."""
    x = graph.map(op, x if before == 1 else graph.map("affine", x, scale=float(before)), **options)
    return x if after == 1 else graph.map("affine", x, scale=float(after))


HANDLERS.update({name: partial(between, op) for name, op in _NAMES.items()})
HANDLERS.update(
    ceil=partial(between, "floor", before=-1, after=-1),
    log_sigmoid=partial(between, "softplus", before=-1, after=-1),
    log2=partial(between, "log", after=1 / math.log(2)),
    log10=partial(between, "log", after=1 / math.log(10)),
    exp2=partial(between, "exp", before=math.log(2)),
    selu=partial(between, "elu", after=_SELU_SCALE, alpha=_SELU_ALPHA),
    rsqrt=partial(between, "power", exponent=-0.5),
    reciprocal=partial(between, "power", exponent=-1.0),
    square=partial(between, "power", exponent=2.0),
)


@converts("log1p")
def log_of_one_more(graph: Graph, _: Shape, x: Value) -> Value:
    return graph.map("log", graph.map("affine", x, shift=1.0))


@converts("expm1")
def one_less_than_exp(graph: Graph, _: Shape, x: Value) -> Value:
    return graph.map("affine", graph.map("exp", x), shift=-1.0)


@converts("elu")
def elu(graph: Graph, shape: Shape, x: Value, alpha: float, scale: float, input_scale: float) -> Value:
    require(input_scale > 0, f"input_scale={input_scale}")
    return between("elu", graph, shape, x, input_scale, scale / input_scale, alpha=float(alpha * input_scale))


@converts("celu")
def celu(graph: Graph, shape: Shape, x: Value, alpha: float) -> Value:
    return elu(graph, shape, x, alpha, 1, 1 / alpha)


@converts("softplus")
def softplus(graph: Graph, shape: Shape, x: Value, beta: float, threshold: float) -> Value:
    require(threshold >= _STRAIGHT_SOFTPLUS, f"threshold={threshold}")
    return between("softplus", graph, shape, x, beta, 1 / beta)


@converts("gelu")
def gelu(graph: Graph, _: Shape, x: Value, approximate: str) -> Value:
    return graph.map("gelu_tanh" if approximate == "tanh" else "gelu", x)


@converts("leaky_relu")
def leaky_relu(graph: Graph, _: Shape, x: Value, slope: float) -> Value:
    return graph.map("leaky_relu", x, slope=float(slope))


@converts("prelu")
def prelu(graph: Graph, shape: Shape, x: Value, slopes: Floats) -> Value:
    require_fixed(slopes)
    layer, axis = graph.along(x, 1)
    return Value(graph.add("prelu", [layer], layer.shape, {"weight": slopes.ravel()}, axis=axis), shape)


@converts("clamp.default", "clip.default", "hardtanh", "clamp_min.default")
def clamp(graph: Graph, _: Shape, x: Value, low: float | None, high: float | None = None) -> Value:
    low, high = (None if bound is None or math.isinf(bound) else float(bound) for bound in (low, high))
    if low == 0 and high in (None, 6):
        return graph.map("relu6" if high else "relu", x)
    return x if low is None and high is None else graph.map("clamp", x, min=low, max=high)


@converts("clamp_max.default")
def clamp_max(graph: Graph, shape: Shape, x: Value, high: float) -> Value:
    return clamp(graph, shape, x, None, high)


def _along(op: str, graph: Graph, shape: Shape, x: Value, axis: int, _dtype: Any) -> Value:
    layer, axis = graph.along(x, axis)
    return Value(graph.add(op, [layer], layer.shape, axis=axis), shape)


HANDLERS.update({prefix + op: partial(_along, op) for op in ("softmax", "log_softmax") for prefix in ("", "_")})
