"""What the converters share."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from harness.contender import Array


def feeds(inputs: Sequence[Tensor]) -> list[dict[str, Array]]:
    """Each window as a batch of one, by the names that the converted models give their inputs."""
    return [
        {f"in{index}": tensor[window : window + 1].numpy() for index, tensor in enumerate(inputs)}
        for window in range(len(inputs[0]))
    ]


def first_window(inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
    return tuple(tensor[:1] for tensor in inputs)


def run(command: Sequence[str], folder: Path) -> None:
    """Runs a tool with its output in the converter's log."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
    print(done.stdout, done.stderr)
    done.check_returncode()
