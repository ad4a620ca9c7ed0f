"""Compiles and loads models near the limits, under a cap of 1 GB on address space."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

CAP = 1_000_000_000
Shape = tuple[int, ...]


def write_model(path: Path, input_shape: Shape, keys: str, weights: list[Shape], dtype: type = np.float32) -> None:
    """A chain of layers that have the same keys, with a weight of each shape."""
    random = np.random.default_rng(0)
    tensors = {
        f"{index}.weight": (random.standard_normal(shape, np.float32) / np.sqrt(np.prod(shape[1:]))).astype(dtype)
        for index, shape in enumerate(weights)
    }
    layers = ", ".join(f'{{ name = "{index}", {keys} }}' for index in range(len(weights)))
    save_file(
        tensors, path, {"corehum": f'inputs = [{{ name = "x", shape = {list(input_shape)} }}]\nlayers = [{layers}]'}
    )


def run(*command: str | Path) -> tuple[subprocess.CompletedProcess[str], float, int]:
    """The result, the seconds and the peak resident bytes."""
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%e %M", *command],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP)),
        capture_output=True,
        text=True,
    )
    seconds, kibibytes = result.stderr.splitlines()[-1].split()
    return result, float(seconds), 1024 * int(kibibytes)


def main(corehum: str, folder: Path) -> None:
    model, plan = folder / "model.safetensors", folder / "model.plan"
    cases: dict[str, tuple[Shape, str, list[Shape]]] = {
        "one linear layer": ((8192,), 'op = "linear"', [(7040, 8192)]),
        "4,000 convolutions": ((32, 16, 16), 'op = "conv", padding = 1', [(32, 32, 3, 3)] * 4000),
    }
    for name, case in cases.items():
        write_model(model, *case)
        size = model.stat().st_size
        for command in ("compile", model, "-o", plan), ("inspect", plan):
            result, seconds, peak = run(corehum, *command)
            print(f"{name}, {size / 1e6:.0f} MB: {command[0]} takes {seconds} s and {peak / 1e6:.0f} MB")
            assert result.returncode == 0, result.stderr
            assert peak <= 3 * size

    # The most weights that a model may have fill a plan's 256 MiB without its header.
    plan.unlink()
    write_model(model, (8192,), 'op = "linear"', [(8192, 8192)], np.float16)
    refusal, *_ = run(corehum, "compile", model, "-o", plan)
    assert "plan file's size" in refusal.stderr and not plan.exists(), refusal.stderr
    for command in ("compile", model, "--weights", "f16", "-o", plan), ("inspect", plan):
        result, *_ = run(corehum, *command)
        assert result.returncode == 0, result.stderr


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], Path(scratch))
