"""Tracing a module with `torch.export`."""

import copy
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.node import map_arg

from corehum._export.device import OnCpu
from corehum._export.errors import ExportError, place
from corehum._export.outputs import LOGITS, TARGET
from corehum._types import Floats, floats


class ModuleFailure(ExportError):
    """The user's module raised an exception."""


@contextmanager
def evaluating(module: nn.Module) -> Iterator[nn.Module]:
    """Lends `module` in eval mode, in single precision on the CPU, and leaves the caller's as it was."""
    if not isinstance(module, nn.Module) or isinstance(module, torch.jit.ScriptModule):
        raise ExportError(f"expected an `nn.Module` written in Python, not a {type(module).__name__}")
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        module = module.module
    # `torch.compile` wraps the module too.
    module = getattr(module, "_orig_mod", module)
    tensors = (*module.parameters(), *module.buffers())
    if any(not tensor.is_cpu or (tensor.is_floating_point() and tensor.dtype != torch.float32) for tensor in tensors):
        module = copy.deepcopy(module).to("cpu", torch.float32)
    modes = {part: part.training for part in module.modules()}
    try:
        module.eval()
        yield module
    finally:
        for part, training in modes.items():
            part.training = training


def batches(example_inputs: Any) -> list[Floats]:
    """Returns the examples as one array for each of the module's arguments."""
    given = example_inputs if isinstance(example_inputs, tuple | list) else [example_inputs]
    arrays = [floats(item.detach().float().cpu() if isinstance(item, torch.Tensor) else item) for item in given]
    if len({len(array) for array in arrays}) != 1 or not all(array.ndim > 1 and array.size for array in arrays):
        shapes = ", ".join(str(list(array.shape)) for array in arrays)
        raise ExportError(f"each example input needs a batch axis first, of one length, but the shapes are {shapes}")
    if not all(np.isfinite(array).all() for array in arrays):
        raise ExportError("an example input holds NaN or infinity")
    return arrays


def run(module: nn.Module, inputs: Sequence[Floats]) -> dict[str, Floats]:
    """Returns the module's outputs by name, in its own order. The first is `logits`, unless another has that name."""
    try:
        with torch.no_grad(), OnCpu():
            result = module(*(torch.from_numpy(values.copy()) for values in inputs))
    except Exception as cause:
        shapes = ", ".join(str(list(values.shape)) for values in inputs)
        raise ModuleFailure(f"{_culprit(module, cause)} raised {_summary(cause)} (the input was {shapes})") from cause
    if isinstance(result, Mapping) or hasattr(result, "_asdict"):
        named = {
            str(name): item for name, item in (result if isinstance(result, Mapping) else result._asdict()).items()
        }
    else:
        named = {f"output_{index}": item for index, item in enumerate(_flattened(result))}
    named = {name: item for name, item in named.items() if item is not None}
    if not named or not all(isinstance(item, torch.Tensor) for item in named.values()):
        raise ExportError("the module must return a tensor, or a tuple or dictionary of tensors")
    first = None if LOGITS in named else min(named, key=lambda name: name == TARGET)
    return {LOGITS if name == first else name: floats(item.detach()).copy() for name, item in named.items()}


def _culprit(module: nn.Module, cause: Exception) -> str:
    """The innermost part of `module` that was running when `cause` was raised."""
    parts = {id(part): place(path, type(part).__name__) for path, part in module.named_modules()}
    running = [id(frame.f_locals.get("self")) for frame, _ in traceback.walk_tb(cause.__traceback__)]
    return next(parts[part] for part in [*reversed(running), id(module)] if part in parts)


def _summary(cause: Exception) -> str:
    return f"{type(cause).__name__}: " + str(cause).strip().partition("\n")[0]


def _flattened(result: Any) -> list[Any]:
    return [item for part in result for item in _flattened(part)] if isinstance(result, tuple | list) else [result]


class Trace:
    """A module's operators for a batch of one."""

    def __init__(self, module: nn.Module, inputs: Sequence[Floats]) -> None:
        try:
            # With gradients off, a `no_grad` block around a frozen backbone leaves no mark on the graph.
            with torch.no_grad(), OnCpu(), warnings.catch_warnings():
                # Tracing any `nn.LSTM` warns about a cache of PyTorch's own. State that matters fails the comparison.
                warnings.filterwarnings("ignore", "The tensor attributes? self.*assigned during export")
                program = torch.export.export(module, tuple(torch.tensor(values) for values in inputs), strict=False)
        except Exception as cause:
            raise ExportError(f"torch.export cannot trace {_culprit(module, cause)}: {_summary(cause)}") from cause

        self.graph = program.graph
        self.leaves = {path for path, part in module.named_modules() if path and next(part.children(), None) is None}
        stored: dict[str | None, Any] = {**program.state_dict, **program.constants}
        placeholders = [node for node in self.graph.nodes if node.op == "placeholder"]
        targets = [spec.target for spec in program.graph_signature.input_specs]
        self.inputs = [node for node, target in zip(placeholders, targets, strict=True) if target is None]
        self.constants = {node: stored[key].detach() for node, key in zip(placeholders, targets, strict=True) if key}
        returned: Any = self.graph.output_node().args[0]
        self.outputs = [node for node in returned if node is not None]


def decomposed(node: torch.fx.Node, operands: Sequence[Any]) -> torch.fx.Graph | None:
    """The simpler operators that PyTorch makes `node` of, with a placeholder for each of its input nodes."""
    rules: Mapping[Any, Any] = torch.export.default_decompositions()
    if node.target not in rules:
        return None

    def apply(*tensors: Any) -> Any:
        given = dict(zip(node.all_input_nodes, tensors, strict=True))
        positional, keywords = map_arg((node.args, node.kwargs), given.__getitem__)
        return rules[node.target](*positional, **keywords)

    # Operators that are composed in C++ come apart only in the second way, which also takes the steps further apart.
    for keeps_steps_whole in (True, False):
        # Each placeholder needs a tensor of its own.
        tensors = [operand.detach() for operand in operands]
        graph: torch.fx.Graph = make_fx(apply, pre_dispatch=keeps_steps_whole)(*tensors).graph
        if all(step.target is not node.target for step in graph.nodes):
            return graph
    return None
