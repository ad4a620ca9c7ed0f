"""Which layers a model gives as its outputs."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from corehum._export.errors import ExportError
from corehum._export.graph import INPUT, Graph, Layer, Value, unbatched
from corehum._export.operators.moves import concatenate
from corehum._types import Floats, floats

LOGITS = "logits"
EMBEDDING = "embedding"
TARGET = "target"
_WIDEST_EMBEDDING = 1024


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max()
    return floats(shifted - np.log(np.exp(shifted).sum()))


def _sigmoid(logit: Floats) -> Floats:
    return floats(0.5 + 0.5 * np.tanh(0.5 * logit))


_ENDINGS: dict[str, Callable[[Floats], Floats]] = {
    "log_softmax": _log_softmax,
    "softmax": lambda logits: floats(np.exp(_log_softmax(logits))),
    "sigmoid": _sigmoid,
}


@dataclass
class Outputs:
    """A model's outputs, and how its logits differ from what the module returns."""

    layers: dict[str, Layer] = field(default_factory=dict)
    # What PyTorch computed for each.
    references: dict[str, Floats] = field(default_factory=dict)
    # The module's last operator, if it was left off.
    ending: str | None = None
    # Whether a zero was put before the module's single logit.
    binary: bool = False
    # Whether a model that diagnoses ends in a sigmoid that was left on, since its task is not known.
    keeps_sigmoid: bool = False

    def as_module(self, name: str, values: Floats) -> Floats:
        """Turns an output's values into those that the module should return."""
        values = values.ravel()
        if name != LOGITS:
            return values
        values = values[1:] if self.binary else values
        return _ENDINGS[self.ending](values) if self.ending else values


def choose(
    graph: Graph, returned: dict[str, Value], labels: list[str] | None, task: str | None, has_front_end: bool
) -> Outputs:
    """The engine applies its own softmax or sigmoids to a model that diagnoses by labels, so it needs true logits."""
    diagnoses = task != "autoencoder" and (has_front_end or task is not None)
    graph.scope = ""
    outputs, logits = Outputs(), returned[LOGITS]
    last = _behind_reshapes(logits.layer)
    is_vector = logits.size in logits.shape or not logits.shape
    is_over_classes = last.op == "sigmoid" or last.shape[last.options.get("axis", 0)] == logits.size
    if diagnoses and task is None and last.op == "sigmoid" and logits.size > 1:
        outputs.keeps_sigmoid = True
    elif is_vector and is_over_classes and (last.op == "log_softmax" or (diagnoses and last.op in _ENDINGS)):
        if not diagnoses:
            warnings.warn("the final log_softmax is left off, so the model gives logits", stacklevel=5)
        outputs.ending, logits = last.op, Value(last.inputs[0], logits.shape)

    classifier = _behind_reshapes(logits.layer)
    count = len(labels or ())
    if logits.size == 1 and task in (None, "classifier") and count != 1 and (diagnoses or count == 2):
        if count != 2:
            raise ExportError(
                "the module gives one number: pass two labels, for a negative and a positive logit, "
                'or task="autoencoder" if it is a reconstruction error'
            )
        if last.op == "sigmoid":
            outputs.ending, logits = last.op, Value(last.inputs[0], logits.shape)
        outputs.binary = True

    values = {**returned, LOGITS: logits}
    if diagnoses and (embedding := _embedding(classifier)):
        values.setdefault(EMBEDDING, Value(embedding, embedding.shape))
    for name, value in values.items():
        layer = graph.take(value, unbatched(value.shape))
        outputs.layers[name] = graph.add("identity", [layer], layer.shape) if layer.op == INPUT else layer
        if (reference := _reference(value.layer)) is not None:
            outputs.references[name] = reference.ravel()
    if outputs.binary:
        zero = np.zeros(1, np.float32)
        outputs.layers[LOGITS] = graph.take(concatenate(graph, (), [zero, logits.view([1])], 0), [2])
        outputs.references[LOGITS] = np.concatenate([zero, outputs.references[LOGITS]])
    return outputs


def _reference(layer: Layer) -> Floats | None:
    return _reference(layer.inputs[0]) if layer.reference is None and layer.op == "reshape" else layer.reference


def _behind_reshapes(layer: Layer) -> Layer:
    while layer.op == "reshape":
        layer = layer.inputs[0]
    return layer


def _embedding(layer: Layer) -> Layer | None:
    """The last values that are not class scores, which calibration learns on."""
    while layer.inputs:
        source = layer.inputs[0]
        if layer.op in ("linear", "conv") and math.prod(source.shape) <= _WIDEST_EMBEDDING:
            return source
        layer = source
    return None
