"""corehum beside its peers on this machine."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from harness import product, results
from harness.cases import Case, Sources, model_file
from harness.contender import Stage
from harness.race import race
from harness.results import Figures

# Each contender's time on the clock.
REFERENCE_SECONDS, OTHER_SECONDS = 0.8, 0.25


def compare(cases: Sequence[Case], sources: Sources, stage: Stage | None, only: str, busy: bool) -> None:
    """Times the contenders whose names hold `only`. A case that was timed whole is kept for the page."""
    import corehum

    for case in cases:
        folder = sources.prepare(case)
        print(f"{case.name}: {case.title}", flush=True)
        model = model_file.write(case, sources)
        contenders = [
            (each, contender)
            for each in case.stages
            for contender in (*product.contenders(case, each, model), *case.peers(each))
            if stage in (each, None) and only.lower() in contender.name.lower()
            # Two threads spend more CPU time to take less time.
            if not (busy and contender.name == results.COREHUM_TWO_THREADS)
        ]
        figures = race(contenders, folder, REFERENCE_SECONDS if case.group == "reference" else OTHER_SECONDS, busy)
        print(Figures(figures), flush=True)
        if not stage and not only:
            machine = {"cpu": _cpu(), "isa": corehum.Model(model).isa, "busy": busy}
            results.save("peers", {case.name: {"figures": figures, **machine}})


def _cpu() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" in facts and "cpu family" in facts:
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return str(facts.get("Model", "an unnamed CPU"))
