"""Runs ONNX's own node tests, and checks that the manual states their outcome.

    node_tests.py docs/onnx.md [FOLDER]

With a folder, it also leaves the models there, as a fuzzer's corpus.
"""

import re
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.case.node import collect_testcases
from plans import Array, RefusedError, run, shaped_like

# How many of an operator's first inputs are data. The others, like weights and shapes, are made constant.
DATA_INPUTS = {"Attention": 3, "Where": 3} | dict.fromkeys(["Concat", "Einsum", "Max", "Mean", "Min", "Sum"], 99)
DATA_INPUTS |= dict.fromkeys(["Add", "Div", "Equal", "Greater", "Less", "MatMul", "Mul", "Pow", "Sub"], 2)
DATA_INPUTS |= dict.fromkeys(["BlackmanWindow", "ConstantOfShape", "HannWindow", "Range"], 0)
# Every case has its own tolerance but these, which expect values near zero. The first ones expect their own rounding
# errors there, and the others the logarithm of a sum that f32 rounds to 1.
WIDER_ATOL = {"test_dft_inverse": 1e-6, "test_logsoftmax_small_log_probability_float32": 1e-7}


def is_f32(case: Any) -> bool:
    """Whether it has only tensors of numbers, with f32 among them and no other floats."""
    values = [value for side in case.data_sets[0] for value in side]
    if not all(isinstance(value, np.ndarray | np.generic) for value in values):
        return False
    types = {value.dtype for value in values}
    return np.dtype("f4") in types and all(dtype == "f4" or dtype.kind in "biu" for dtype in types)


def with_constants(case: Any, data_inputs: int) -> tuple[onnx.ModelProto, list[Array]]:
    """The model with its first inputs kept and the rest stored, and the values of those that it keeps."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    ports, kept = list(model.graph.input), []
    del model.graph.input[:]
    for index, (port, value) in enumerate(zip(ports, map(np.asarray, case.data_sets[0][0]), strict=True)):
        # A plan takes only finite, non-empty tensors, and has integers only up to 2 ** 24.
        if index < data_inputs and value.size and (np.abs(value.astype("f8")) < 2**24).all():
            model.graph.input.append(port)
            kept.append(value)
        else:
            model.graph.initializer.append(onnx.numpy_helper.from_array(value, port.name))
    if not kept:
        model.graph.input.append(onnx.helper.make_tensor_value_info("unused", onnx.TensorProto.FLOAT, [2]))
        kept.append(np.zeros(2))
    return model, kept


def outcome(case: Any, data_inputs: int, folder: Path) -> tuple[str, str]:
    """`passed`, `refused` or `wrong`, and the reason."""
    model, inputs = with_constants(case, data_inputs)
    path = folder / f"{case.name}-{data_inputs}.onnx"
    onnx.save(model, path)
    shapes = zip(model.graph.input, inputs, strict=True)
    options = [f"--shape={port.name}={','.join(map(str, value.shape))}" for port, value in shapes if value.ndim]
    atol = next((atol for start, atol in WIDER_ATOL.items() if case.name.startswith(start)), case.atol)
    try:
        outputs = run(path, inputs, options)
        assert list(outputs) == [port.name for port in model.graph.output], "the outputs are out of order"
        for found, expected in zip(outputs.values(), map(np.asarray, case.data_sets[0][1]), strict=True):
            np.testing.assert_allclose(shaped_like(found, expected), expected, case.rtol, atol)
    except RefusedError as refusal:
        message = str(refusal).split(".onnx: ", 1)[-1]
        return ("refused" if re.search(r"\w at `|(input|output|layer) `", message) else "wrong"), message
    except AssertionError as difference:
        return "wrong", str(difference)
    return "passed", ""


def main(manual: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    text = manual.read_text()
    listed = set(re.findall(r"`(\w+)`", text.partition("## Operators")[2].partition("\n### ")[0]))
    with warnings.catch_warnings(action="ignore"):
        cases = [case for case in collect_testcases() if is_f32(case)]
    counts: Counter[str] = Counter()
    for case in cases:
        operators = {node.op_type for node in case.model.graph.node}
        data_inputs = DATA_INPUTS.get(case.model.graph.node[0].op_type, 1) if len(case.model.graph.node) == 1 else 1
        result, reason = outcome(case, data_inputs, folder)
        if result == "passed":
            # With every input constant, the compiler works the result out itself.
            folded, reason = outcome(case, 0, folder)
            result = "wrong" if folded == "wrong" else result
        if result == "refused" and not operators <= listed:
            result = "unsupported"
        elif result == "passed" and not operators <= listed:
            result, reason = "wrong", f"the manual does not list {operators - listed}"
        if result in ("refused", "wrong"):
            print(f"{result}: {case.name}: {' '.join(reason.split())[:300]}")
        counts[result] += 1

    supported = len(cases) - counts["unsupported"]
    row = f"| {len(cases)} | {supported} | {counts['passed']} | {counts['refused']} | {counts['wrong']} |"
    print("| f32 cases | With supported operators | Passed | Refused by name | Wrong |", row, sep="\n")
    if counts["wrong"] or row not in text:
        sys.exit("a case is wrong" if counts["wrong"] else f"{manual} states other counts")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if sys.argv[2:] else scratch))
