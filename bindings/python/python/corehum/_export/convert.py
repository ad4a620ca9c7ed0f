"""From a traced program to layers."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.fx.node import map_aggregate, map_arg

from corehum._export.errors import ExportError, Unsupported
from corehum._export.graph import Graph, Layer, Value
from corehum._export.operators import HANDLERS
from corehum._export.trace import Trace
from corehum._types import Floats

# Operators that use a tensor's shape and none of its numbers.
_SHAPE_ONLY = {"new_zeros", "new_ones", "new_full", "zeros_like", "ones_like", "full_like", "sym_size"}
# Operators that use only the shape or type of their second operand.
_LIKE = {"to", "type_as", "view_as", "reshape_as", "expand_as"}


def convert(trace: Trace, sources: Sequence[Layer], inputs: Sequence[Floats]) -> tuple[Graph, list[Value]]:
    """Runs the program on one example, converting each operator as it goes, and returns the module's outputs.

    An operator that cannot be converted is an error only if an output needs it.
    """
    converter = _Converter(trace)
    for node, source, values in zip(trace.inputs, sources, inputs, strict=True):
        converter.results[node] = torch.from_numpy(values.copy())
        source.reference = values
        converter.values[node] = Value(source, values.shape)
    with torch.no_grad():
        for node in trace.graph.nodes:
            converter.visit(node)
    outputs = [converter.values.get(node) for node in trace.outputs]
    for output in outputs:
        if not isinstance(output, Value):
            raise output if isinstance(output, ExportError) else ExportError("an output does not depend on the input")
    return converter.graph, [output for output in outputs if isinstance(output, Value)]


class _Converter:
    def __init__(self, trace: Trace) -> None:
        self.graph = Graph()
        self.trace = trace
        # What PyTorch computes at each node, and its counterpart in the graph if it depends on the input.
        self.results: dict[torch.fx.Node, Any] = {node: tensor.clone() for node, tensor in trace.constants.items()}
        self.values: dict[torch.fx.Node, Any] = {}

    def visit(self, node: torch.fx.Node) -> None:
        if node.op == "get_attr":
            self.results[node] = operator.attrgetter(str(node.target))(self.trace.graph.owning_module)
        if node.op != "call_function":
            return
        assert callable(node.target)
        used = node.all_input_nodes[: 0 if _name(node) in _SHAPE_ONLY else 1 if _name(node) in _LIKE else None]
        is_fixed = not any(source in self.values for source in used)
        arguments = None if is_fixed else map_arg(_arguments(node), self._operand)
        positional, keywords = map_arg((node.args, node.kwargs), self.results.__getitem__)
        self.results[node] = node.target(*positional, **keywords)
        if arguments is None:
            if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()) and "dropout" not in _name(node):
                self.values[node] = self._refusal(node, Unsupported("random numbers"))
            return
        self.values[node] = self._convert(node, arguments)
        if getattr(getattr(node.target, "_schema", None), "is_mutable", False):
            self._retire_aliases(node)

    def _operand(self, node: torch.fx.Node) -> Any:
        if node in self.values:
            return self.values[node]
        return map_aggregate(self.results[node], lambda item: _array(item) if isinstance(item, torch.Tensor) else item)

    def _convert(self, node: torch.fx.Node, arguments: Any) -> Any:
        if node.target is operator.getitem and isinstance(arguments[0], list):
            return arguments[0][arguments[1]]
        for source in node.all_input_nodes:
            if isinstance(self.values.get(source), ExportError):
                return self.values[source]

        name, result = _name(node), self.results[node]
        handler = HANDLERS.get(f"{name}.{getattr(node.target, '_overloadname', '')}") or HANDLERS.get(name)
        if handler is None:
            return self._refusal(node, Unsupported())
        if isinstance(result, torch.Tensor) and result.dtype not in (torch.float32, torch.float64):
            return self._refusal(node, Unsupported(f"a result of type {result.dtype}"))
        shapes = tuple(result.shape) if isinstance(result, torch.Tensor) else [tuple(part.shape) for part in result]
        self.graph.scope, _ = _module(node)
        first_new = len(self.graph.layers)
        try:
            converted = handler(self.graph, shapes, *arguments)
        except Unsupported as cause:
            return self._refusal(node, cause)

        new = self.graph.layers[first_new:]
        if isinstance(converted, list):
            return [self._record(node, *part, new) for part in zip(converted, result, strict=True)]
        return self._record(node, converted, result, new)

    def _record(self, node: torch.fx.Node, converted: Any, result: torch.Tensor, new: list[Layer]) -> Any:
        if isinstance(converted, Unsupported):
            return self._refusal(node, converted)
        if converted.layer.reference is None:
            converted.layer.reference = _array(result)
        if converted.layer in new and self.graph.scope in self.trace.leaves:
            converted.layer.name = self.graph.scope
        return converted

    def _retire_aliases(self, node: torch.fx.Node) -> None:
        """An in-place operator also changes the other views of its operand, which layers cannot do."""
        written = self.results[node]
        refusal = self._refusal(node, Unsupported("a write into part of a tensor, or through a view of it"))
        for other, result in self.results.items():
            if other is node or not isinstance(result, torch.Tensor) or not _overlap(result, written):
                continue
            is_same = result.is_set_to(written)
            self.values[other] = self.values[node] if is_same else refusal

    def _refusal(self, node: torch.fx.Node, cause: Unsupported) -> ExportError:
        path, kind = _module(node)
        where = f"layer `{path}` ({kind})" if path else f"`{kind}.forward`"
        return ExportError(f"{where}: `{_name(node)}` is not supported" + (f" with {cause}" if cause.args else ""))


def _name(node: torch.fx.Node) -> str:
    """The operator's name, which is the same for its in-place form."""
    return str(getattr(node.target, "__name__", node.target)).partition(".")[0].removesuffix("_")


def _module(node: torch.fx.Node) -> tuple[str, str]:
    """The path and class of the innermost module that the node is in."""
    *_, (path, kind) = (node.meta.get("nn_module_stack") or {"": ("", "Module")}).values()
    return path, kind.rpartition(".")[2]


def _arguments(node: torch.fx.Node) -> list[Any]:
    """The node's arguments in the order of its schema, with defaults filled in."""
    declared = getattr(getattr(node.target, "_schema", None), "arguments", [])
    return [*node.args, *(node.kwargs.get(item.name, item.default_value) for item in declared[len(node.args) :])]


def _array(tensor: torch.Tensor) -> Any:
    plain = tensor.float() if tensor.is_floating_point() else tensor
    return np.array(plain.detach().numpy(), order="C")


def _overlap(first: torch.Tensor, second: torch.Tensor) -> bool:
    if first.untyped_storage().data_ptr() != second.untyped_storage().data_ptr():
        return False
    return bool(np.shares_memory(first.detach().numpy(), second.detach().numpy()))
