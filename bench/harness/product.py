"""corehum as a contender."""

from __future__ import annotations

import os
import platform
from functools import partial
from pathlib import Path

from harness.cases import Case
from harness.contender import Array, Bind, Contender, Job, Stage
from harness.results import COREHUM, COREHUM_AVX2, COREHUM_TWO_THREADS


def _load(model_file: Path, stage: Stage, folder: Path, isa: str = "", threads: int = 1) -> Bind:
    """Through Python, as the peers are called. Unlike them it checks its inputs and makes its results in the call."""
    import corehum

    os.environ["COREHUM_ISA"] = isa
    model = corehum.Model(model_file, threads=threads)

    def bind(*inputs: Array) -> Job:
        if stage == "network":
            return Job(partial(model.forward, *inputs), lambda logits: {"logits": logits})
        if stage == "front-end":
            return Job(partial(model.features, inputs[0], model.rate), dict)
        return Job(partial(model.run, inputs[0], model.rate), lambda found: {"logits from samples": found[0].logits})

    return bind


def contenders(case: Case, stage: Stage, model_file: Path) -> list[Contender]:
    load = partial(_load, model_file, stage)
    chosen = [Contender(COREHUM, load)]
    if platform.machine() == "x86_64":
        chosen.append(Contender(COREHUM_AVX2, partial(load, isa="avx2")))
    if case.name == "lightdd" and stage != "front-end":
        chosen.append(Contender(COREHUM_TWO_THREADS, partial(load, threads=2)))
    return chosen
