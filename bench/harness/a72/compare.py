"""corehum beside its peers in the Cortex-A72 model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from harness import builds, results
from harness.a72 import peers
from harness.a72.estimate import costliest, estimate, totals
from harness.cases import Case, Sources, model_file
from harness.contender import Stage
from harness.results import COREHUM, COREHUM_F16, Figure, Figures

PRECISIONS: dict[str, Literal["f32", "f16"]] = {COREHUM: "f32", COREHUM_F16: "f16"}


def compare(cases: Sequence[Case], sources: Sources, stage: Stage | None, only: str, blocks: int) -> None:
    """Models the contenders whose names hold `only`. A case that was modelled whole is kept for the page."""
    for case in cases:
        print(f"{case.name}: {case.title}, modelled", flush=True)
        folder = sources.prepare(case)
        stages = [each for each in case.stages if stage in (each, None)]
        figures = _corehum(case, sources, stages, only, blocks)
        figures += [
            peers.modelled(case.name, folder, each, peer)
            for each in stages
            for peer in case.peers(each)
            if only.lower() in peer.name.lower()
        ]
        figures.sort(key=lambda figure: stages.index(figure.stage))
        print(Figures(figures), flush=True)
        if not stage and not only:
            results.save("a72", {case.name: figures})


def _corehum(case: Case, sources: Sources, stages: Sequence[Stage], only: str, blocks: int) -> list[Figure]:
    """`corehum bench` on the first recording, or on its own seeded noise if the model takes tensors."""
    tasks = [
        (stage, name)
        for stage in stages
        for name in PRECISIONS
        if only.lower() in name and (name == COREHUM or (case.group == "reference" and stage != "front-end"))
    ]
    if not tasks:
        return []
    model = model_file.write(case, sources)
    plans = {name: _plan(model, precision) for name, precision in PRECISIONS.items()}
    few, many = (3, 13) if case.group == "reference" else (1, 3)
    recording = ["--input", str(sources.recordings[0])] if case.group == "reference" else []

    def figure(task: tuple[Stage, str]) -> Figure:
        stage, name = task
        options = ["--stage", stage, "--iterations", "{n}", "--budget", "1e6", "--json", *recording]
        priced = estimate([builds.AARCH64_COMMAND, "bench", plans[name], *options], few, many)
        if blocks:
            print(f"\n{name}, {stage}: {totals(priced)}\n{costliest(priced, blocks)}", flush=True)
        return Figure(stage, name, "", totals(priced)["modelled_ms"])

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(figure, tasks))


def _plan(model: Path, precision: Literal["f32", "f16"]) -> Path:
    import corehum

    plan = model.with_suffix(f".{precision}.plan")
    corehum.Model(model, weights=precision).save(plan)
    return plan
