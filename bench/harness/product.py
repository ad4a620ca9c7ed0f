"""corehum as a contender."""

from __future__ import annotations

import hashlib
import os
import sys
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.contender import Array, Bind, Contender, Job, Precision, Stage
from harness.paths import OUTPUT
from harness.results import COREHUM, COREHUM_TWO_THREADS

if TYPE_CHECKING:
    from harness.cases import Case, Sources

TWO_THREADS = ("lightdd", "mobilenet-v2")


def _load(plan: Path, stage: Stage, folder: Path, threads: int = 1) -> Bind:
    """Through Python, as the peers are called. Unlike them it checks its inputs and makes its results in the call."""
    import corehum

    model = corehum.Model(plan, threads=threads)

    def bind(*inputs: Array) -> Job:
        if stage == "network":
            return Job(partial(model.forward, *inputs), lambda logits: {"logits": logits})
        if stage == "front-end":
            return Job(partial(model.features, inputs[0], model.rate), dict)
        return Job(partial(model.run, inputs[0], model.rate), lambda found: {"logits from samples": found[0].logits})

    return bind


def contenders(case: Case, stage: Stage, sources: Sources) -> list[Contender]:
    """Each needs its plan to have been `compiled`."""

    def contender(name: str, precision: Precision, **settings: Any) -> Contender:
        return Contender(name, partial(_load, _plan(case, precision, sources), stage, **settings), precision)

    if stage == "front-end":
        return [contender(COREHUM, "f32")]
    chosen = [contender(COREHUM, "f32"), contender(COREHUM, "int8")]
    if case.group == "reference" and stage == "network":
        chosen.append(contender(COREHUM, "f16"))
    if case.name in TWO_THREADS and stage == "network":
        chosen += [contender(COREHUM_TWO_THREADS, precision, threads=2) for precision in ("f32", "int8")]
    return chosen


def compiled(case: Case, precision: Precision, sources: Sources) -> Path:
    """The case's plan. If corehum refuses to write it, its contender fails to load."""
    import corehum

    from harness.cases import model_file

    plan = _plan(case, precision, sources)
    if plan.exists():
        return plan
    plan.parent.mkdir(parents=True, exist_ok=True)
    model = plan.with_name(f"{sources.folder(case).name}.safetensors")
    try:
        if not model.exists():
            model_file.write(case, sources, model)
        corehum.Model(model, **_options(case, precision, sources)).save(plan)
    except (corehum.Error, corehum.ExportError) as error:
        print(f"{case.name} has no {precision} plan: {error}", file=sys.stderr)
    return plan


def _options(case: Case, precision: Precision, sources: Sources) -> dict[str, Any]:
    """A reference model that carries no int8 ranges learns them from the recordings, and any other from its inputs."""
    from harness.cases import model_file

    if precision != "int8" or model_file.carried_ranges(case, sources):
        return {"weights": precision}
    if case.group == "reference":
        return {"weights": precision, "recordings": os.path.commonpath(sources.recordings)}
    with np.load(sources.prepare(case) / "inputs.npz") as arrays:
        return {"weights": precision, "examples": [values[:, 0] for values in arrays.values()]}


def _plan(case: Case, precision: Precision, sources: Sources) -> Path:
    return OUTPUT / "plans" / _build() / f"{sources.folder(case).name}.{precision}.plan"


@cache
def _build() -> str:
    """Names this build of the compiler, so that its plans serve every command and no other build."""
    from corehum import _native

    return hashlib.sha256(Path(_native.__file__).read_bytes()).hexdigest()[:12]
