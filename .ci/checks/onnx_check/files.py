"""Compares ONNX files with ONNX Runtime, on noise: `files.py MODEL.onnx...`."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from plans import run, shaped_like

TOLERANCE = 1e-3


def largest_error(model: Path) -> float:
    """The largest difference in any output. An open axis gets the length 1."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # By default its int8 kernels for AVX2 let sums of pairs overflow.
    options.add_session_config_entry("session.x64quantprecision", "1")
    session, random = onnxruntime.InferenceSession(model, options), np.random.default_rng(0)
    shapes = {port.name: [axis if isinstance(axis, int) else 1 for axis in port.shape] for port in session.get_inputs()}
    inputs = {name: random.normal(0, 0.3, shape).astype("f4") for name, shape in shapes.items()}
    found = run(model, list(inputs.values()))
    assert list(found) == [port.name for port in session.get_outputs()], "the outputs are out of order"
    pairs = zip(found.values(), session.run(None, inputs), strict=True)
    return float(np.max([np.abs(shaped_like(ours, theirs) - theirs).max() for ours, theirs in pairs]))


def check(model: Path) -> None:
    error = largest_error(model)
    print(f"{model.name}: largest error {error:.1e}")
    if not error <= TOLERANCE:
        sys.exit(f"expected at most {TOLERANCE}")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        check(Path(name))
