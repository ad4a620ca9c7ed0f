"""From a traced program to layers."""

import dataclasses
import operator
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import torch
from torch.fx.node import map_aggregate, map_arg

from corehum._export.errors import ExportError, Unsupported, place
from corehum._export.graph import Graph, Layer, Value
from corehum._export.operators import HANDLERS
from corehum._export.operators.moves import rewritten
from corehum._export.trace import Trace, decomposed
from corehum._types import Floats, floats

# The operands whose numbers an operator uses, where it takes only the shape or the type of the others.
_USED = (
    dict.fromkeys(("new_zeros", "new_ones", "new_full", "new_empty", "sym_size", "zero"), slice(0))
    | dict.fromkeys(("zeros_like", "ones_like", "full_like", "empty_like"), slice(0))
    | dict.fromkeys(("to", "type_as", "view_as", "reshape_as", "expand_as"), slice(1))
    | dict.fromkeys(("copy", "fill"), slice(1, None))
)
# Operators whose result must be compared with zero if its type is `bool`.
_TO_TRUTH = {"to", "_to_copy", "type_as", "copy", "add"}


def convert(trace: Trace, sources: Sequence[Layer], inputs: Sequence[Floats]) -> tuple[Graph, list[Value]]:
    """Runs the program on one example, converting each operator as it goes, and returns the module's outputs.

    An operator that cannot be converted is an error only if an output needs it.
    """
    converter = _Converter(Graph(), trace.leaves)
    converter.results = {node: tensor.clone() for node, tensor in trace.constants.items()}
    for node, source, values in zip(trace.inputs, sources, inputs, strict=True):
        converter.results[node] = torch.from_numpy(values.copy())
        source.reference = values
        converter.values[node] = Value(source, values.shape)
    with torch.no_grad():
        converter.run(trace.graph)
    outputs = [converter.values.get(node) for node in trace.outputs]
    for output in outputs:
        if not isinstance(output, Value):
            raise output if isinstance(output, ExportError) else ExportError("an output does not depend on the input")
    return converter.graph, [output for output in outputs if isinstance(output, Value)]


class _Converter:
    def __init__(self, graph: Graph, leaves: Collection[str], outer: torch.fx.Node | None = None) -> None:
        """`outer` is the operator whose simpler steps this converts, if it is not the whole program."""
        self.graph, self.leaves, self.outer = graph, leaves, outer
        # What PyTorch computes at each node, and its counterpart in the graph if it depends on the input.
        self.results: dict[torch.fx.Node, Any] = {}
        self.values: dict[torch.fx.Node, Any] = {}

    def run(self, program: torch.fx.Graph) -> None:
        for node in program.nodes:
            if node.op == "get_attr":
                self.results[node] = operator.attrgetter(str(node.target))(program.owning_module)
            elif node.op == "call_function":
                self._visit(node)

    def _visit(self, node: torch.fx.Node) -> None:
        assert callable(node.target)
        used: list[torch.fx.Node] = []
        map_arg(_arguments(node)[_USED.get(_name(node), slice(None))], used.append)
        is_fixed = not any(source in self.values for source in used)
        arguments = None if is_fixed else map_arg(_arguments(node), self._operand)
        positional, keywords = map_arg((node.args, node.kwargs), self.results.__getitem__)
        self.results[node] = node.target(*positional, **keywords)
        if arguments is not None:
            self.values[node] = self._convert(node, arguments, used)
        elif _is_random(node):
            self.values[node] = self._refusal(node, Unsupported("random numbers"))
        if getattr(getattr(node.target, "_schema", None), "is_mutable", False):
            self._update_aliases(node)

    def _operand(self, node: torch.fx.Node) -> Any:
        if node in self.values:
            return self.values[node]
        return map_aggregate(self.results[node], lambda item: _array(item) if isinstance(item, torch.Tensor) else item)

    def _convert(self, node: torch.fx.Node, arguments: Any, used: Sequence[torch.fx.Node]) -> Any:
        if node.target is operator.getitem and isinstance(arguments[0], list):
            return arguments[0][arguments[1]]
        if isinstance(node.target, type) and issubclass(node.target, tuple):
            return list(arguments[0] if len(arguments) == 1 else arguments)
        for source in used:
            if isinstance(self.values.get(source), ExportError):
                return self.values[source]

        name, result = _name(node), self.results[node]
        if isinstance(result, torch.Tensor) and result.dtype not in (torch.float32, torch.float64, torch.bool):
            return self._refusal(node, Unsupported(f"a result of type {result.dtype}"))
        handler = HANDLERS.get(f"{name}.{getattr(node.target, '_overloadname', '')}") or HANDLERS.get(name)
        if handler is None:
            return self._convert_steps(node)
        shapes = tuple(result.shape) if isinstance(result, torch.Tensor) else [tuple(part.shape) for part in result]
        self.graph.scope, _ = _module(self.outer or node)
        self.graph.wanted = _wanted(node)
        first_new = len(self.graph.layers)
        try:
            converted = handler(self.graph, shapes, *arguments)
        except Unsupported as cause:
            return self._refusal(node, cause)
        if name in _TO_TRUTH and result.dtype == torch.bool:
            converted = HANDLERS["ne"](self.graph, shapes, converted)

        new = self.graph.layers[first_new:]
        if isinstance(converted, list):
            return [self._record(node, *part, new) for part in zip(converted, result, strict=True)]
        return self._record(node, converted, result, new)

    def _convert_steps(self, node: torch.fx.Node) -> Any:
        """Converts an operator that has no handler by the simpler ones that PyTorch knows it to be made of."""
        program = decomposed(node, [self.results[source] for source in node.all_input_nodes])
        if program is None:
            return self._refusal(node, Unsupported())
        steps = _Converter(self.graph, self.leaves, self.outer or node)
        for inner, source in zip(program.find_nodes(op="placeholder"), node.all_input_nodes, strict=True):
            steps.results[inner] = self.results[source]
            if source in self.values:
                steps.values[inner] = self.values[source]
        steps.run(program)
        refusal = self._refusal(node, Unsupported())
        converted = map_arg(program.output_node().args[0], lambda inner: steps.values.get(inner, refusal))
        return list(converted) if isinstance(converted, tuple | list) else converted

    def _record(self, node: torch.fx.Node, converted: Any, result: torch.Tensor, new: list[Layer]) -> Any:
        if isinstance(converted, Unsupported):
            return self._refusal(node, converted)
        if converted.layer.reference is None:
            converted.layer.reference = floats(_array(result))
        if converted.layer in new and self.graph.scope in self.leaves:
            converted.layer.name = self.graph.scope
        return dataclasses.replace(converted, is_truth=result.dtype == torch.bool)

    def _update_aliases(self, node: torch.fx.Node) -> None:
        """An in-place operator also changes the other views of its operand."""
        written = self.results[node]
        for other, result in self.results.items():
            is_needed = any(user not in self.results for user in other.users)
            if other is node or not is_needed or not (node in self.values or other in self.values):
                continue
            if isinstance(result, torch.Tensor) and _overlap(result, written):
                self._overwrite(other, node)

    def _overwrite(self, old: torch.fx.Node, new: torch.fx.Node) -> None:
        operands = [self._operand(old), self._operand(new)]
        if self.results[old].is_set_to(self.results[new]):
            self.values[old] = operands[1]
        elif refusals := [operand for operand in operands if isinstance(operand, ExportError)]:
            self.values[old] = refusals[0]
        else:
            self.values[old] = rewritten(self.graph, operands, [_addresses(self.results[node]) for node in (old, new)])
        if isinstance(self.values[old], np.ndarray):
            del self.values[old]

    def _refusal(self, node: torch.fx.Node, cause: Unsupported) -> ExportError:
        reason = f" with {cause}" if cause.args else ""
        if self.outer:
            node, reason = self.outer, f", as it needs `{_name(node)}`{reason}"
        return ExportError(f"{place(*_module(node))}: `{_name(node)}` is not supported{reason}")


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


def _is_random(node: torch.fx.Node) -> bool:
    """Layers with dropout are tagged as random too, though in eval mode they are not."""
    is_tagged = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    return is_tagged and not any(word in _name(node) for word in ("dropout", "attention", "lstm", "gru"))


def _wanted(node: torch.fx.Node) -> set[Any]:
    """Which of its several results are used."""
    return {user.args[1] for user in node.users if user.target is operator.getitem and user.users}


def _array(tensor: torch.Tensor) -> Any:
    plain = tensor.float() if tensor.is_floating_point() else tensor
    return np.array(plain.detach().numpy(), order="C")


def _overlap(first: torch.Tensor, second: torch.Tensor) -> bool:
    if first.untyped_storage().data_ptr() != second.untyped_storage().data_ptr():
        return False
    return bool(np.shares_memory(first.detach().numpy(), second.detach().numpy()))


def _addresses(tensor: torch.Tensor) -> Any:
    """Where each of its numbers lies in its storage."""
    storage = torch.arange(tensor.untyped_storage().nbytes() // tensor.element_size())
    return storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).numpy().ravel()
