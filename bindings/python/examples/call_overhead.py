"""Times whole calls to a model that does next to nothing, which bounds what Python adds to any call."""

import statistics
import tempfile
import time
import timeit
from pathlib import Path

import corehum
import numpy as np
import torch

WINDOW, CLASSES, CALLS = 32, 7, 1_000


def main() -> None:
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(WINDOW, CLASSES))
    front_end = {"rate": 8000, "window": WINDOW, "stages": [{"op": "samples"}]}
    samples = np.random.default_rng(0).standard_normal(WINDOW, np.float32)
    batch = samples.reshape(1, 1, WINDOW)
    with tempfile.TemporaryDirectory() as folder:
        model = corehum.export(module, Path(folder, "model.safetensors"), batch, front_end=front_end)

    calls = {
        "run": lambda: model.run(samples, 8000),
        "features": lambda: model.features(samples, 8000),
        "forward": lambda: model.forward(batch),
    }
    for name, call in calls.items():
        seconds = statistics.median(timeit.repeat(call, timer=time.thread_time, number=CALLS, repeat=101)) / CALLS
        print(f"{name:<9} {seconds * 1e6:.2f} µs")


if __name__ == "__main__":
    main()
