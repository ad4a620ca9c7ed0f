"""Writes the latest figures between the markers of docs/performance.md, and draws its chart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from harness import chart, results
from harness.cases import CASES, Case
from harness.contender import Stage
from harness.paths import ROOT
from harness.results import COREHUM, Figures, rounded

PAGE = ROOT / "docs/performance.md"
SECTION = re.compile(r"(<!-- figures: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
REFERENCE = [case for case in CASES.values() if case.group == "reference"]
STAGE_TITLES: dict[Stage, str] = {"all": "Samples to probabilities", "network": "Network", "front-end": "Front end"}
PACKAGES = {
    "ONNX Runtime": "onnxruntime",
    "OpenVINO": "openvino",
    "ncnn": "ncnn",
    "MNN": "MNN",
    "NumPy": "numpy",
    "SciPy": "scipy",
    "PyWavelets": "PyWavelets",
    "fCWT": "fcwt",
}

ByCase = Mapping[str, Figures]


def write() -> None:
    peers, a72, process, kernels = map(results.load, ("peers", "a72", "process", "kernels"))
    complete = {
        "peers": peers.keys() >= CASES.keys(),
        "a72": all(case.name in a72 for case in REFERENCE),
        "process": process,
        "kernels": kernels,
    }
    if missing := [f"`bench/run {command}`" for command, done in complete.items() if not done]:
        raise SystemExit(f"the page needs a whole run of {', '.join(missing)} first")
    measured = {name: Figures(peers[name]["figures"]) for name in CASES}
    modelled = {case.name: Figures(a72[case.name]) for case in REFERENCE}
    sections = {
        "summary": _summary(measured, modelled),
        "machine": _machine(peers.values()),
        "measured": _reference(measured),
        "modelled": _reference(modelled),
        "untuned": _across(measured, "untuned", "network"),
        "mobile": _across(measured, "mobile", "network"),
        "front-ends": _other_front_ends(measured),
        "start": _start(process),
        "long": _table(
            ["WAV", "Seconds", "MB"], ([name, *_cost(cost, 1e-3)] for name, cost in process["long"].items())
        ),
        "kernels": _kernels(kernels["figures"]),
    }
    for name, run in (("start", process), ("long", process), ("kernels", kernels)):
        if run["busy"]:
            sections[name] += "\n\nOther programs shared the CPU while these wall times were taken."
    PAGE.write_text(SECTION.sub(lambda found: f"{found[1]}{sections[found[2]]}\n{found[3]}", PAGE.read_text()))
    panels = {"measured on this page's machine": measured, "modelled on a Cortex-A72": modelled}
    chart.draw(REFERENCE, panels, PAGE.with_suffix(".svg"))


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    rule = "|---" * text_columns + "|--:" * (len(headings) - text_columns) + "|"
    return "\n".join([f"| {' | '.join(headings)} |", rule, *(f"| {' | '.join(row)} |" for row in rows)])


def _time(figures: Figures, stage: Stage, engine: str) -> str:
    time = figures.time(stage, engine)
    return rounded(time) if time else "failed" if engine in figures.engines(stage) else ""


def _ratio(figures: Figures, stage: Stage) -> str:
    own, peer = figures.time(stage, COREHUM), figures.fastest_peer(stage)
    return f"{peer / own:.2f}×" if own and peer else ""


def _summary(measured: ByCase, modelled: ByCase) -> str:
    def cells(figures: Figures) -> list[str]:
        peer = figures.fastest_peer("all")
        return [_time(figures, "all", COREHUM), rounded(peer) if peer else "failed", _ratio(figures, "all")]

    kinds = {"Measured": measured, "Modelled Cortex-A72": modelled}
    rows = ([case.title, kind, *cells(by_case[case.name])] for kind, by_case in kinds.items() for case in REFERENCE)
    return _table(["Model", "Figure", "corehum, ms", "Fastest peers, ms", "Speed-up"], rows, 2)


def _machine(runs: Iterable[Mapping[str, Any]]) -> str:
    machines = {
        f"{run['cpu']}, with corehum's `{run['isa']}` kernels, in "
        + ("CPU time while other programs ran" if run["busy"] else "wall time")
        for run in runs
    }
    versions = ", ".join(f"{name} {version(package)}" for name, package in PACKAGES.items())
    return f"Measured on {' and on '.join(sorted(machines))}.\nThe peers are {versions}."


def _reference(by_case: ByCase) -> str:
    columns = [by_case[case.name] for case in REFERENCE]
    rows = []
    for stage, title in STAGE_TITLES.items():
        engines = dict.fromkeys(engine for figures in columns for engine in figures.engines(stage))
        lines = [[engine, *(_time(figures, stage, engine) for figures in columns)] for engine in engines]
        lines.append(["**Speed-up**", *(_ratio(figures, stage) for figures in columns)])
        rows += [[title if index == 0 else "", *line] for index, line in enumerate(lines)]
    return _table(["Stage", "Engine", *(f"{case.title}, ms" for case in REFERENCE)], rows, 2)


def _across(by_case: ByCase, group: str, stage: Stage) -> str:
    cases = [case for case in CASES.values() if case.group == group]
    engines = by_case[cases[0].name].engines(stage)

    def row(case: Case) -> list[str]:
        figures = by_case[case.name]
        return [case.title, *(_time(figures, stage, engine) for engine in engines), _ratio(figures, stage)]

    return _table(["Network, ms", *engines, "Speed-up"], map(row, cases))


def _other_front_ends(by_case: ByCase) -> str:
    def row(case: Case) -> list[str]:
        figures, peer = by_case[case.name], case.front_ends[0].name
        times = (_time(figures, "front-end", engine) for engine in (COREHUM, peer))
        return [case.title, peer, *times, _ratio(figures, "front-end")]

    cases = (case for case in CASES.values() if case.front_ends and case not in REFERENCE)
    return _table(["Front end", "Peer", "corehum, ms", "Peer, ms", "Speed-up"], map(row, cases), 2)


def _cost(cost: Sequence[float] | None, time_scale: float = 1) -> list[str]:
    return [rounded(cost[0] * time_scale), f"{cost[1]:.1f}"] if cost else ["failed", ""]


def _start(process: Mapping[str, Any]) -> str:
    headings = [heading for case in REFERENCE for heading in (f"{case.title}, ms", "MB")]
    rows = (
        [engine, *(cell for case in REFERENCE for cell in _cost(process[case.name][engine]))]
        for engine in process[REFERENCE[0].name]
    )
    return _table(["Process", *headings], rows)


def _kernels(figures: Mapping[str, tuple[float, int | None]]) -> str:
    rates = {name: work / time for name, (time, work) in figures.items() if work}
    peak_name = next(name for name in figures if name.startswith("peak/"))
    peak = rates[peak_name]
    rows = (
        [
            name.removeprefix("kernel/").replace("/", ": "),
            rounded(time / 1e3),
            f"{rates[name] / peak:.0%}" if name in rates else "",
        ]
        for name, (time, _) in figures.items()
        if name != peak_name
    )
    return _table(["Benchmark", "µs", f"Share of the peak, {peak:.0f} G multiply-adds/s"], rows)
