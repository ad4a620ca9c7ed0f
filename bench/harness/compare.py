"""corehum beside its peers on this machine."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from pathlib import Path
from unittest import mock

from harness import avx2_alone, product, results
from harness.cases import Case, Sources
from harness.contender import Stage
from harness.race import race
from harness.results import Figures

# Each contender's time on the clock.
REFERENCE_SECONDS, OTHER_SECONDS = 0.5, 0.15


def compare(
    cases: Sequence[Case], sources: Sources, stage: Stage | None, only: Sequence[str], busy: bool, avx2: bool
) -> None:
    """Times the chosen contenders. A case that was timed whole is kept for the page."""
    import corehum

    for case in cases:
        print(f"{case.name}: {case.title}", flush=True)
        contenders = [
            (each, contender)
            for each in case.stages
            for contender in (*product.contenders(case, each, sources), *case.peers(each))
            if stage in (each, None) and contender.matches(only)
            # Two threads spend more CPU time to take less time.
            if not (busy and contender.name == results.COREHUM_TWO_THREADS)
        ]
        for precision in {contender.precision for _, contender in contenders if contender.name == results.COREHUM}:
            product.compiled(case, precision, sources)
        seconds = REFERENCE_SECONDS if case.group == "reference" else OTHER_SECONDS
        with mock.patch.dict(os.environ, avx2_alone.SETTINGS if avx2 else {}):
            figures = race(contenders, sources.prepare(case), seconds, busy, avx2)
            print(Figures(figures), flush=True)
            if not stage and not only:
                isa = corehum.Model(product.compiled(case, "f32", sources)).isa
                run = {"figures": figures, "cpu": _cpu(), "isa": isa, "busy": busy}
                results.save("peers-avx2" if avx2 else "peers", {case.name: run})


def _cpu() -> str:
    facts = dict(re.findall(r"^(.+?)\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" in facts and "cpu family" in facts:
        return f"{facts['model name']} (family {facts['cpu family']}, model {facts['model']})"
    return str(facts.get("Model", "an unnamed CPU"))
