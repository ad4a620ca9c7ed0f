"""One engine at one choice of settings, and how it is given its work."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Stage = Literal["network", "front-end", "all"]
Precision = Literal["f32", "f16", "int8"]
PRECISIONS: tuple[Precision, ...] = ("f32", "f16", "int8")
STAGES: tuple[Stage, ...] = ("network", "front-end", "all")
# The largest absolute error. RMFCC, a ratio of small differences, sets that of `fmfcc`.
TOLERANCES = {
    "logits": 1e-3,
    "logits from samples": 1e-2,
    "spectrogram": 1e-2,
    "fmfcc": 1e-1,
    "image": 2e-3,
    "middle rows": 2e-2,
}
# Below f32, logits need only follow the right ones, since failing a peer for its accuracy would flatter corehum. They
# must reach this correlation, or if there are many of them, this many times what chance gives.
ENOUGH_CORRELATION, TIMES_CHANCE = 0.5, 5


@dataclass(frozen=True)
class Job:
    """An engine that is ready to run on one window."""

    # The only part that is timed.
    call: Callable[[], Any]
    # Names the arrays in a result of `call`, in the form of the case's expected values.
    read: Callable[[Any], dict[str, Array]]


# Takes one window's inputs. Whatever an engine can do ahead of the call, such as wrapping them, it does here.
Bind = Callable[..., Job]


@dataclass(frozen=True)
class Contender:
    name: str
    # Takes the case's folder. Its keywords are the settings.
    load: partial[Bind]
    precision: Precision = "f32"

    @property
    def settings(self) -> str:
        return ", ".join(f"{key}={value}" for key, value in self.load.keywords.items())

    def __str__(self) -> str:
        return f"{self.name} {self.precision} {self.settings}".strip()

    def matches(self, patterns: Sequence[str]) -> bool:
        """Whether its name, precision and settings hold every word of some pattern, or there is no pattern."""
        text = str(self).lower()
        return not patterns or any(all(word in text for word in each.lower().split()) for each in patterns)

    def jobs(self, folder: Path, stage: Stage) -> list[Job]:
        """One job for each window of the case in `folder`."""
        bind = self.load(folder)
        with np.load(folder / ("inputs.npz" if stage == "network" else "samples.npz")) as arrays:
            return [bind(*inputs) for inputs in zip(*arrays.values(), strict=True)]


def failure(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".splitlines()[0]


def check(jobs: Sequence[Job], folder: Path, precision: Precision) -> None:
    """Raises unless every window's outputs are the expected ones."""
    with np.load(folder / "expected.npz") as expected:
        for window, job in enumerate(jobs):
            outputs = job.read(job.call())
            if not outputs:
                raise ValueError("there is no output to check")
            for name, values in outputs.items():
                wanted = expected[name.removesuffix(" from samples")][window]
                if precision != "f32":
                    correlation = np.corrcoef(values.ravel(), wanted.ravel())[0, 1]
                    if not correlation >= min(ENOUGH_CORRELATION, TIMES_CHANCE * wanted.size**-0.5):
                        raise ValueError(f"`{name}` has a correlation of {correlation:.2f} with the right values")
                elif not (error := np.abs(values.reshape(wanted.shape) - wanted).max()) <= TOLERANCES[name]:
                    raise ValueError(f"`{name}` is off by {error:.2g}, and {TOLERANCES[name]:g} is allowed")
