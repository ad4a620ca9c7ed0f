"""A wrong or crashing engine must show as failed, and never count as the fastest."""

import os
from functools import partial

import numpy as np

from harness.contender import Contender, Job
from harness.race import race


def doubling(folder, error=0.0):
    return lambda x: Job(lambda: 2 * x + error, lambda logits: {"logits": logits})


def right_on_the_first_window_alone(folder):
    return lambda x: Job(lambda: np.array([0, 2, 4]), lambda logits: {"logits": logits})


def reversed_logits(folder):
    return lambda x: Job(lambda: -x, lambda logits: {"logits": logits})


def crashing(folder):
    os._exit(1)


def test_only_engines_that_agree_are_timed(tmp_path):
    inputs = np.arange(6.0).reshape(2, 3)
    np.savez(tmp_path / "inputs.npz", inputs)
    np.savez(tmp_path / "expected.npz", logits=2 * inputs)
    loads = {
        "right": partial(doubling, error=9e-4),
        "off": partial(doubling, error=2e-3),
        "nan": partial(doubling, error=np.nan),
        "constant": partial(right_on_the_first_window_alone),
        "crash": partial(crashing),
    }
    contenders = [Contender(*entry) for entry in loads.items()]
    contenders.append(Contender("rough int8", partial(doubling, error=np.array([0.3, -0.3, 0])), "int8"))
    contenders.append(Contender("wrong int8", partial(reversed_logits), "int8"))
    figures = race([("network", contender) for contender in contenders], tmp_path, seconds=0.01)
    found = {figure.engine: figure.result for figure in figures}
    assert found["right"] > 0
    assert "off by 0.002" in found["off"]
    assert "off by nan" in found["nan"]
    assert "off by 6" in found["constant"]
    assert found["rough int8"] > 0
    assert "correlation of -1.00" in found["wrong int8"]
    assert "terminated" in found["crash"]
