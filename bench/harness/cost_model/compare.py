"""corehum beside its peers in a cost model."""

from __future__ import annotations

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from harness import product, results
from harness.cases import Case, Sources
from harness.contender import Stage
from harness.cost_model import peers
from harness.cost_model.estimate import CPUS, Cpu, costliest, price, totals, trace
from harness.results import COREHUM, Figure, Figures


def compare(
    cases: Sequence[Case],
    sources: Sources,
    command: Path,
    cpu_name: str,
    stage: Stage | None,
    only: Sequence[str],
    blocks: int,
) -> None:
    """Models the chosen contenders. A case with all of corehum's figures is kept for the page, with cached peers."""
    cpu = CPUS[cpu_name]
    peers.model(cases, sources, cpu, stage, only)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        started = []
        for case in cases:
            entries = [(each, own) for each in case.stages for own in product.contenders(case, each, sources)]
            entries = [(each, own) for each, own in entries if own.name == COREHUM]
            chosen = [(each, own) for each, own in entries if stage in (each, None) and own.matches(only)]
            plans = [(each, own, product.compiled(case, own.precision, sources)) for each, own in chosen]
            costs = [
                (each, own, pool.submit(_cost, _bench(command, plan, case, each, sources), cpu, blocks))
                for each, own, plan in plans
            ]
            started.append((case, costs, chosen == entries))
        for case, costs, whole in started:
            figures = [Figure.of(each, own, *cost.result()) for each, own, cost in costs] + peers.cached(case, cpu)
            figures.sort(key=lambda figure: case.stages.index(figure.stage))
            print(f"{case.name}: {case.title}, modelled on a {cpu.name}\n{Figures(figures)}", flush=True)
            if whole:
                results.save(cpu_name, {case.name: figures})


def _bench(command: Path, plan: Path, case: Case, stage: Stage, sources: Sources) -> list[str]:
    """`corehum bench` on the inputs that the peers get, or on the first recording if it starts from samples."""
    inputs = ["--stage", stage, "--input", str(sources.recordings[0])]
    if stage == "network":
        inputs = ["--tensors", str(plan.with_suffix(".inputs"))]
        with np.load(sources.prepare(case) / "inputs.npz") as arrays:
            np.hstack([values.reshape(len(values), -1) for values in arrays.values()]).astype("<f4").tofile(inputs[1])
    options = ["--iterations", "1" if case.is_large else "5", "--budget", "1e6", *inputs]
    return [str(command), "bench", str(plan), "--marked", *options]


def _cost(command: Sequence[str], cpu: Cpu, blocks: int) -> tuple[float | str, float | None]:
    runs, status = trace(command, cpu)
    if status:
        return f"exit status {status}", None
    # `corehum bench` has made a first run by then, but a small network's caches are warm only after another.
    priced = price(runs[1:] or runs, cpu)
    cost = totals(priced)
    if blocks:
        print(f"\n{' '.join(command)}: {cost}\n{costliest(priced, blocks)}", flush=True)
    return cost["modelled_ms"], cost["with_stalls_ms"]
