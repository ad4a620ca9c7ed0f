"""Where a module's arguments come from, and the test input that a model file carries."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from corehum import _native
from corehum._export.errors import ExportError
from corehum._export.graph import squeezed
from corehum._front_end import FrontEnd
from corehum._pcm import scaled
from corehum._types import Floats, Shape, floats

# The RMS difference allowed between the user's features and the front end's, as a share of their range.
_FEATURE_TOLERANCE = 1e-3


def argument_names(forward: Callable[..., Any], count: int) -> list[str]:
    parameters = inspect.signature(forward).parameters.values()
    named = [item.name for item in parameters if item.kind in (item.POSITIONAL_ONLY, item.POSITIONAL_OR_KEYWORD)]
    return [*named, *(f"input_{index}" for index in range(len(named), count))][:count]


def choose_stages(front_end: FrontEnd, arguments: dict[str, Shape], chosen: Sequence[str] | None) -> list[str]:
    """Finds the stage that feeds each argument. Shapes may differ in axes of length 1."""
    if chosen is not None and len(chosen) != len(arguments):
        raise ExportError(f"`inputs` names {len(chosen)} stages, but there are {len(arguments)} example inputs")
    stages, found = front_end.stages, []
    for index, (argument, shape) in enumerate(arguments.items()):
        fitting = [name for name in stages if squeezed(stages[name]) == squeezed(shape)]
        if chosen is not None:
            fitting = [name for name in fitting if name == chosen[index]]
        elif len(arguments) == 1 and list(stages)[-1] in fitting:
            fitting = fitting[-1:]
        elif argument in fitting:
            fitting = [argument]
        if len(fitting) != 1:
            problem = "several stages fit it; name one in `inputs`" if fitting else "no stage fits it"
            problem = problem if chosen is None else f"`{chosen[index]}` does not fit it"
            listed = ", ".join(f"`{name}` {list(shape)}" for name, shape in stages.items())
            raise ExportError(f"`{argument}` has the shape {list(shape)}, and {problem}. The front end gives {listed}")
        if fitting[0] in found:
            raise ExportError(f"the stage `{fitting[0]}` cannot feed two arguments; check `inputs`")
        found += fitting
    return found


def check_features(front_end: FrontEnd, samples: ArrayLike, stages: Sequence[str], examples: Sequence[Floats]) -> None:
    """Holds the front end to the features that the user's own code made from `samples`."""
    windows, count = floats(scaled(samples)[0]), len(examples[0])
    wanted = [count, *_window_shape(front_end)]
    if windows.size != math.prod(wanted) or windows.shape[-1] != front_end.window:
        raise ExportError(f"`example_samples` must have the shape {wanted}, not {list(windows.shape)}")
    computed = front_end(windows.reshape(wanted), stages)
    for stage, example in zip(stages, examples, strict=True):
        error = math.sqrt(np.mean(np.square(computed[stage].reshape(example.shape) - example, dtype=np.float64)))
        allowed = _FEATURE_TOLERANCE * float(np.ptp(example))
        if not error <= allowed:
            raise ExportError(
                f"the front end's `{stage}` differs from the example input by {error:.3g} RMS, and {allowed:.3g} is "
                "allowed: its options are not those that the model was trained with"
            )


def test_signal(front_end: FrontEnd) -> tuple[list[Floats], dict[str, Floats]]:
    """Returns the pattern of a test window, and every stage's values for it."""
    pattern = _native.test_pattern(front_end.channels * front_end.window, 0)
    return [pattern], front_end(np.resize(pattern, _window_shape(front_end)))


def _window_shape(front_end: FrontEnd) -> Shape:
    return (front_end.window,) if front_end.channels == 1 else (front_end.channels, front_end.window)


def test_patterns(examples: Sequence[Floats]) -> list[Floats]:
    """Returns noise with each example's mean and spread. The examples are not stored, as they may be private."""
    patterns = []
    for seed, example in enumerate(examples):
        noise = _native.test_pattern(example[0].size, seed)
        spread = float(example.std(dtype=np.float64)) or 1.0
        pattern = float(example.mean(dtype=np.float64)) + noise * spread / (float(noise.std()) or 1.0)
        # The module may take the root or the logarithm of an input that is never negative.
        patterns.append(floats(np.abs(pattern) if example.any() and example.min() >= 0 else pattern))
    return patterns
