"""Gives a converted model LiteRT's own LSTM operator. litert-torch would unroll the LSTM into thousands of small ones.

`Marked` leaves a placeholder for each direction, which holds the weights, and `fuse` turns it into the operator.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from ai_edge_litert import schema_py_generated as schema
from litert_torch.backend.composite import StableHLOCompositeBuilder
from torch import Tensor, nn

GATES = 4
LSTM = schema.BuiltinOperator.UNIDIRECTIONAL_SEQUENCE_LSTM
ABSENT = -1


class _Direction(nn.Module):
    def __init__(self, lstm: nn.LSTM, suffix: str) -> None:
        super().__init__()
        from_input, from_state, input_bias, state_bias = (
            getattr(lstm, f"{name}_{suffix}") for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        wholes = from_input, from_state, input_bias + state_bias
        self.gates = nn.ParameterList(gate.clone() for whole in wholes for gate in whole.chunk(GATES))

    def forward(self, x: Tensor) -> Tensor:
        marker = StableHLOCompositeBuilder("bench.lstm")
        x, *gates = marker.mark_inputs(x, *self.gates)
        # Never run. It has the right shape, and uses every weight so that none is dropped.
        sequence: Tensor = marker.mark_outputs(x @ gates[0].T + sum(gate.sum() for gate in gates[1:]))
        return sequence


class Marked(nn.Module):
    """Stands for a bidirectional LSTM with its batch axis first."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.forwards = nn.ModuleList(_Direction(lstm, f"l{layer}") for layer in range(lstm.num_layers))
        self.backwards = nn.ModuleList(_Direction(lstm, f"l{layer}_reverse") for layer in range(lstm.num_layers))

    def forward(self, x: Tensor) -> tuple[Any, ...]:
        for forwards, backwards in zip(self.forwards, self.backwards, strict=True):
            ahead, back = forwards(x), backwards(x.flip(1))
            x = torch.cat([ahead, back.flip(1)], dim=2)
        return x, ((ahead[:, -1], back[:, -1]), None)


def fuse(model: Any) -> None:
    graph = model.subgraphs[0]
    for operator in graph.operators:
        if getattr(operator.builtinOptions2, "name", None) != b"bench.lstm":
            continue
        x, *gates = operator.inputs
        weights, biases = gates[: 2 * GATES], gates[2 * GATES :]
        states = [len(graph.tensors), len(graph.tensors) + 1]
        shape = [1, graph.tensors[biases[0]].shape[0]]
        graph.tensors += [schema.TensorT(shape=shape, name=f"state {index}", isVariable=True) for index in states]
        # What is absent: peepholes, the projection and layer normalisation.
        operator.inputs = [x, *weights, *[ABSENT] * 3, *biases, *[ABSENT] * 2, *states, *[ABSENT] * 4]
        operator.builtinOptions2Type, operator.builtinOptions2 = 0, None
        operator.builtinOptionsType = schema.BuiltinOptions.UnidirectionalSequenceLSTMOptions
        operator.builtinOptions = schema.UnidirectionalSequenceLSTMOptionsT(schema.ActivationFunctionType.TANH)
        model.operatorCodes[operator.opcodeIndex] = schema.OperatorCodeT(deprecatedBuiltinCode=LSTM, builtinCode=LSTM)
        del model.subgraphs[1:]


def quantise_weights(model: Any) -> None:
    """LiteRT's quantiser passes over the operator. With int8 weights it finds its inputs' ranges as it runs."""
    graph = model.subgraphs[0]
    for operator in graph.operators:
        if model.operatorCodes[operator.opcodeIndex].builtinCode != LSTM:
            continue
        for index in operator.inputs[1 : 1 + 2 * GATES]:
            tensor = graph.tensors[index]
            buffer = model.buffers[tensor.buffer]
            weights = np.frombuffer(bytes(buffer.data), np.float32)
            scale = np.abs(weights).max() / 127
            buffer.data = np.rint(weights / scale).astype(np.int8).view(np.uint8)
            tensor.type = schema.TensorType.INT8
            tensor.quantization = schema.QuantizationParametersT(scale=[scale], zeroPoint=[0])
