"""Compiling an ONNX file with the command in $COREHUM, and running its plan with the example in $FORWARD."""

import json
import math
import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class RefusedError(Exception):
    """The compiler refused the model with this message."""


def run(model: Path, inputs: Sequence[Array], options: Sequence[str] = ()) -> dict[str, Array]:
    """The outputs of the model, in their order."""
    with tempfile.TemporaryDirectory() as folder:
        plan = Path(folder, "model.plan")
        command = [os.environ["COREHUM"], "compile", str(model), *options, "-o", str(plan)]
        compiled = subprocess.run(command, capture_output=True, text=True, check=False)
        if compiled.returncode == 1:
            raise RefusedError(compiled.stderr)
        if compiled.returncode:
            raise RuntimeError(f"the compiler crashed on {model}: {compiled.stderr}")
        given = b"".join(array.astype("<f4").tobytes() for array in inputs)
        written = subprocess.run([os.environ["FORWARD"], plan], input=given, stdout=subprocess.PIPE, check=True).stdout
    header, _, body = written.partition(b"\n")
    values, outputs = np.frombuffer(body, "<f4"), {}
    for name, shape in json.loads(header):
        output, values = np.split(values, [math.prod(shape)])
        outputs[name] = output.reshape(shape)
    return outputs


def shaped_like(found: Array, expected: Array) -> Array:
    """`found` in the expected shape, from which a plan may only have dropped a batch of one or made a scalar a list."""
    if expected.shape not in (found.shape, (1, *found.shape)) and (expected.shape, found.shape) != ((), (1,)):
        raise AssertionError(f"the shape is {found.shape}; expected {expected.shape}")
    return found.reshape(expected.shape)
