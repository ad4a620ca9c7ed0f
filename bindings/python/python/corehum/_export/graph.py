"""The layers of a description, while it is being built.

A module is traced with a batch of one, so the batch axis is just another axis of length 1 and needs no tracking. A
`Value` pairs a shape as PyTorch sees it with a layer that holds the same numbers in the same order. Views therefore
cost nothing, and a `reshape` layer appears only where an operator needs its input in some other shape.

Each operator is passed on as it is. The compiler does the rewriting, since every importer needs that.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from corehum._types import Floats, Shape, floats

INPUT = "input"
_LARGEST = np.finfo(np.float32).max


@dataclass(eq=False)
class Layer:
    op: str
    inputs: Sequence["Layer"]
    shape: Shape
    name: str
    options: dict[str, Any] = field(default_factory=dict)
    tensors: Mapping[str, Floats] = field(default_factory=dict)
    # What PyTorch computed here, for finding the first layer that differs.
    reference: Floats | None = None


@dataclass(frozen=True)
class Value:
    layer: Layer
    shape: Shape
    # Whether PyTorch holds it as `bool`, which a layer holds as ones and zeros.
    is_truth: bool = False

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def view(self, shape: Iterable[int]) -> "Value":
        return Value(self.layer, tuple(shape))


Operand: TypeAlias = Value | Floats


def unbatched(shape: Shape) -> Shape:
    return shape[1:] if len(shape) > 1 and shape[0] == 1 else shape or (1,)


def squeezed(shape: Shape) -> Shape:
    return tuple(length for length in shape if length != 1)


class Graph:
    def __init__(self) -> None:
        self.layers: list[Layer] = []
        # The path of the module whose operators are being converted.
        self.scope = ""
        # Which results of the current operator are used, if it has several.
        self.wanted: set[int] = set()
        self._reshaped: dict[tuple[Layer, Shape], Layer] = {}

    def add(
        self,
        op: str,
        inputs: Sequence[Layer],
        shape: Iterable[int],
        tensors: Mapping[str, Floats | None] | None = None,
        **options: Any,
    ) -> Layer:
        present = {name: tensor for name, tensor in (tensors or {}).items() if tensor is not None}
        self.layers.append(Layer(op, inputs, tuple(shape), f"{self.scope}.{op}".lstrip("."), options, present))
        return self.layers[-1]

    def take(self, operand: Operand, shape: Iterable[int]) -> Layer:
        """Returns a layer that holds `operand` in `shape`."""
        shape = tuple(shape)
        if not isinstance(operand, Value):
            # A model's tensors are finite, and the largest float masks a score as well as infinity does.
            return self.add("constant", [], shape, {"": floats(operand).clip(-_LARGEST, _LARGEST).reshape(shape)})
        layer = operand.layer
        if layer.shape != shape and (layer, shape) not in self._reshaped:
            self._reshaped[layer, shape] = self.add("reshape", [layer], shape, shape_=list(shape))
        return self._reshaped.get((layer, shape), layer)

    def along(self, value: Value, axis: int) -> tuple[Layer, int]:
        """Returns a layer that holds `value`, and which of its axes is the value's `axis`."""
        axis %= len(value.shape)
        wanted = (math.prod(value.shape[:axis]), value.shape[axis])
        held = value.layer.shape
        for own in range(len(held)):
            if (math.prod(held[:own]), held[own]) == wanted:
                return value.layer, own
        shape = unbatched(value.shape) if axis else value.shape
        return self.take(value, shape), axis - len(value.shape) + len(shape)

    def resize(
        self, op: str, value: Value, shape: Shape, key: str, per_axis: Sequence[Any], /, **options: Any
    ) -> Value:
        """Applies an operator that gives `shape`, and whose option `key` has an entry for each of its axes."""
        ranked = (1,) * (len(shape) - len(value.shape)) + value.shape
        batch = int(len(shape) > 1 and shape[0] == ranked[0] == 1)
        source = self.take(value, ranked[batch:])
        options[key] = list(per_axis[batch:])
        return Value(self.add(op, [source], shape[batch:], **options), shape)

    def map(self, op: str, value: Value, **options: Any) -> Value:
        """Applies an operator that treats each number alone."""
        return Value(self.add(op, [value.layer], value.layer.shape, **options), value.shape)

    def describe(self, outputs: Mapping[str, Layer], reserved: Iterable[str]) -> tuple[list[Layer], dict[str, Any]]:
        """Gives the layers that `outputs` need their final names, and returns them and their part of a description."""
        needed = set(outputs.values())
        for layer in reversed(self.layers):
            needed.update(layer.inputs if layer in needed else ())
        layers = [layer for layer in self.layers if layer in needed and layer.op != INPUT]

        taken = {*reserved, *outputs}
        for layer in layers:
            stem, count = layer.name, 1
            while layer.name in taken:
                count += 1
                layer.name = f"{stem}_{count}"
            taken.add(layer.name)
        named = {name: layer.name for name, layer in outputs.items()}
        return layers, {"layers": [_entry(layer) for layer in layers], "outputs": named}


def _entry(layer: Layer) -> dict[str, Any]:
    names = [source.name for source in layer.inputs]
    inputs = {"input": names[0]} if len(names) == 1 else {"inputs": names or None}
    options = {key.rstrip("_"): option for key, option in layer.options.items()}
    return {"name": layer.name, "op": layer.op, **inputs, **options}


def tensors_of(layers: Iterable[Layer]) -> dict[str, Floats]:
    return {f"{layer.name}.{key}".rstrip("."): tensor for layer in layers for key, tensor in layer.tensors.items()}
