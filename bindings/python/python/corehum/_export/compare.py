"""Holding a compiled model to PyTorch."""

from collections.abc import Iterable, Mapping

import numpy as np

from corehum import _native
from corehum._export.graph import Layer
from corehum._types import Floats


def run(plan: _native.Plan, inputs: Mapping[str, Floats]) -> dict[str, Floats]:
    """Returns every output for one example."""
    _, wanted, given = plan.shapes()
    names = [name for name, _ in given]
    return dict(zip(names, plan.forward([inputs[name].reshape(shape) for name, shape in wanted], names), strict=True))


def difference(found: Floats, expected: Floats) -> str | None:
    """Says how far apart two results are, unless rounding explains it.

    The tolerance is 0.001 for values from 1 to 10. It shrinks below that, so that small results are checked too, and
    grows above it, as the spacing of single-precision numbers does.
    """
    if found.size != expected.size:
        return f"in size, with {found.size} values against {expected.size}"
    largest = float(np.abs(expected).max())
    allowed = max(1e-3 * min(max(largest, 0.01), 1.0), 1e-4 * largest)
    error = float(np.abs(found.ravel() - expected.ravel()).max())
    return None if error <= allowed else f"by {error:.3g}, and {allowed:.3g} is allowed"


def first_difference(model: bytes, layers: Iterable[Layer], inputs: Mapping[str, Floats]) -> str | None:
    """Runs the model unfused, and names the first layer whose values are not those that PyTorch gave."""
    found = run(_native.Plan(model, expose_layers=True), inputs)
    for layer in layers:
        if layer.reference is not None and (apart := difference(found[layer.name], layer.reference)):
            return f"the first layer that differs is `{layer.name}` ({layer.op}), {apart}"
    return None
