"""Putting a model file together, and proving it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import ArrayLike
from torch import nn

from corehum import _native
from corehum._description import to_text
from corehum._export import compare, inputs, outputs, trace
from corehum._export.convert import convert
from corehum._export.errors import ExportError
from corehum._export.graph import INPUT, Layer, tensors_of
from corehum._front_end import FrontEnd
from corehum._types import Floats, Shape

# Rows of the example batch that are compared, beside the test input.
_MOST_EXAMPLES = 8


def build(
    module: nn.Module,
    example_inputs: Any,
    marks: Mapping[str, Any],
    front_end: FrontEnd | None,
    stages: Sequence[str] | None,
    example_samples: ArrayLike | None,
) -> bytes:
    """Returns the file's bytes, or raises `ExportError`. `corehum.export` explains the arguments."""
    examples = trace.batches(example_inputs)
    with trace.evaluating(module) as module:
        names = inputs.argument_names(module.forward, len(examples))
        arguments = {name: example.shape[1:] for name, example in zip(names, examples, strict=True)}
        if front_end:
            names = inputs.choose_stages(front_end, arguments, stages)
            if example_samples is not None:
                inputs.check_features(front_end, example_samples, names, examples)
            patterns, features = inputs.test_signal(front_end)
            test = [features[name] for name in names]
            sources = front_end.stages
        elif stages is not None or example_samples is not None:
            raise ExportError("`inputs` and `example_samples` need a `front_end`")
        else:
            patterns, features = inputs.test_patterns(examples), {}
            test = [np.resize(pattern, example[0].size) for pattern, example in zip(patterns, examples, strict=True)]
            sources = arguments
        test = [values.reshape(1, *example.shape[1:]) for values, example in zip(test, examples, strict=True)]

        draft = _Draft(module, names, sources, marks, front_end, test)
        rows = [
            [example[row : row + 1] for example in examples] for row in range(min(len(examples[0]), _MOST_EXAMPLES))
        ]
        stored = {f"input.{index}": pattern for index, pattern in enumerate(patterns)}
        stored |= {f"stage.{name}": _native.digest(values) for name, values in features.items()}
        stored |= {f"output.{name}": _native.digest(values) for name, values in draft.outputs.references.items()}
        model = draft.to_bytes({f"corehum.test.{name}": values for name, values in stored.items()})

        plan = _native.Plan(model)
        for row in [*rows, test]:
            draft.check(plan, row)
        _check_rows_are_independent(module, rows)
    return model


class _Draft:
    """A traced module as a description and its tensors."""

    def __init__(
        self,
        module: nn.Module,
        names: Sequence[str],
        sources: Mapping[str, Shape],
        marks: Mapping[str, Any],
        front_end: FrontEnd | None,
        test: Sequence[Floats],
    ) -> None:
        self.module, self.names, self.sources, self.front_end = module, names, sources, front_end
        self.marks = marks
        self.returned = list(trace.run(module, test))
        self.trace = trace.Trace(module, test)
        self._convert(test)
        # A sigmoid may end a reconstruction or a set of labels, and the compiler knows which.
        if self.outputs.keeps_sigmoid and _native.Plan(self.to_bytes({})).task() == "multi-label":
            self.marks = {**marks, "task": "multi-label"}
            self._convert(test)

    def _convert(self, example: Sequence[Floats]) -> None:
        """Builds the layers, each with what PyTorch computes there for `example`."""
        sources = [Layer(INPUT, [], self.sources[name], name) for name in self.names]
        graph, values = convert(self.trace, sources, example)
        returned = dict(zip(self.returned, values, strict=True))
        self.outputs = outputs.choose(
            graph, returned, self.marks["labels"], self.marks["task"], self.front_end is not None
        )
        self.layers, self.network = graph.describe(self.outputs.layers, reserved=self.sources)
        if not all(np.isfinite(values).all() for values in self.outputs.references.values()):
            raise ExportError("the module gives NaN or infinity in PyTorch; check its weights")

    def to_bytes(self, extra: Mapping[str, Floats]) -> bytes:
        if self.front_end:
            source: dict[str, Any] = {"front_end": self.front_end.table}
        else:
            source = {"inputs": [{"name": name, "shape": shape} for name, shape in self.sources.items()]}
        text = to_text({**self.marks, **source, **self.network})
        return safetensors.numpy.save({**tensors_of(self.layers), **extra}, metadata={_native.METADATA_KEY: text})

    def check(self, plan: _native.Plan, example: Sequence[Floats]) -> None:
        """Compares `plan` with the module itself, not with its trace."""
        named = dict(zip(self.names, example, strict=True))
        found = compare.run(plan, named)
        for name, expected in trace.run(self.module, example).items():
            if apart := compare.difference(self.outputs.as_module(name, found[name]), expected):
                raise ExportError(f"`{name}` differs from PyTorch {apart}: {self._culprit(named, example)}")

    def _culprit(self, named: Mapping[str, Floats], example: Sequence[Floats]) -> str:
        self._convert(example)
        model = self.to_bytes({})
        if culprit := compare.first_difference(model, self.layers, named):
            return culprit
        fused = compare.run(_native.Plan(model), named)
        if any(compare.difference(fused[name], values) for name, values in self.outputs.references.items()):
            return "every layer agrees when it runs alone, so the fault is in corehum's fusion of them"
        return "every traced layer agrees, so the module is random, keeps state, or does something that tracing misses"


def _check_rows_are_independent(module: nn.Module, rows: Sequence[Sequence[Floats]]) -> None:
    """A model that mixes the rows of a batch was trained on something that one window at a time cannot give."""
    if len(rows) < 2:
        return
    try:
        together = trace.run(module, [np.concatenate(column) for column in zip(*rows, strict=True)])[outputs.LOGITS]
    except trace.ModuleFailure:
        # Each row has run alone, so the module takes one at a time, and cannot mix them.
        return
    alone = np.stack([trace.run(module, row)[outputs.LOGITS] for row in rows])
    if apart := compare.difference(alone, together):
        raise ExportError(
            f"the module's result for a batch differs from that for its rows one at a time {apart}: "
            "the first axis must be the batch, and an LSTM needs batch_first=True to treat it so"
        )
