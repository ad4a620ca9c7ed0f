"""MNN's models: f32, int8 with learnt ranges, and int8 weights for its dynamic ranges."""

from __future__ import annotations

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from torch import Tensor, nn

from harness.convert.common import feeds, run

# MNN's own commands wrap these calls in an upload of usage statistics.
CONVERT = [sys.executable, "-c", "import sys, _tools; _tools.mnnconvert(sys.argv)"]
QUANTISE = [sys.executable, "-c", "import sys, _tools; _tools.mnnquant(sys.argv)"]


def convert(network: nn.Module, inputs: Sequence[Tensor], folder: Path) -> None:
    # MNN's default form of an LSTM, a loop of small operators, fails to run.
    from_onnx = [*CONVERT, "-f", "ONNX", "--modelFile", "model.onnx", "--useOriginRNNImpl"]
    run([*from_onnx, "--MNNModel", "model.mnn"], folder)
    run([*from_onnx, "--MNNModel", "dynamic.mnn", "--weightQuantBits", "8"], folder)
    with tempfile.TemporaryDirectory() as scratch:
        examples, settings = Path(scratch, "examples"), Path(scratch, "settings.json")
        windows = feeds(inputs)
        ports = {"inputs": [{"name": name, "shape": values.shape} for name, values in windows[0].items()]}
        for index, feed in enumerate(windows):
            example = examples / f"input_{index}"
            example.mkdir(parents=True)
            (example / "input.json").write_text(json.dumps(ports))
            for name, values in feed.items():
                np.savetxt(example / f"{name}.txt", values.reshape(1, -1), "%g")
        # The default method crashes on most of these networks.
        method = {"feature_quantize_method": "EMA", "batch_size": 1}
        settings.write_text(json.dumps({"input_type": "sequence", "path": str(examples), **method, **ports}))
        run([*QUANTISE, "model.mnn", "static.mnn", str(settings)], folder)
