"""Writes the latest figures between the markers of docs/performance.md, and draws its chart."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness import chart, results
from harness.cases import CASES, Case
from harness.contender import PRECISIONS, Precision, Stage
from harness.paths import ROOT
from harness.results import COREHUM, COREHUM_TWO_THREADS, Best, Figures, rounded

PAGE = ROOT / "docs/performance.md"
SECTION = re.compile(r"(<!-- figures: (.+?) -->\n)(.*?)(<!-- end -->)", re.DOTALL)
REFERENCE = [case for case in CASES.values() if case.group == "reference"]
UNTUNED = [case for case in CASES.values() if case.group == "untuned"]
NETWORKS = [case for case in CASES.values() if case.group in ("reference", "field", "mobile")]
MEASURED = {"peers": "x86-64", "peers-avx2": "x86-64 held to AVX2"}
MODELLED = {"a72": "Pi 4, modelled", "pi5": "Pi 5, modelled"}
COMPARISON = ["Plan", "corehum, ms", "Fastest peer", "Peer, ms", "Speed-up", "Like for like"]
STALLS = ["With stalls, ms", "Speed-up with stalls"]
WORDS = {"CPU", "Model", "Network", "Plan", "Fastest peer", "Front end", "Process", "WAV"}

ByCase = Mapping[str, Figures]
Row = Sequence[str]


def write(page: Path = PAGE) -> None:
    """A table holds the cases that have been run. One that has none of them is left as it is."""
    runs = {name: results.load(name) for name in MEASURED}
    cpus = {name: {case: Figures(run["figures"]) for case, run in runs[name].items()} for name in MEASURED}
    cpus |= {name: {case: Figures(figures) for case, figures in results.load(name).items()} for name in MODELLED}
    titled = {title: cpus[name] for name, title in (MEASURED | MODELLED).items()}
    process = results.load("process")
    sections = {
        "summary": _table(["CPU", "Model", *COMPARISON], _summary(titled)),
        "machine": _machine(runs["peers"].values()),
        "peers": _networks(cpus["peers"], NETWORKS),
        "peers-avx2": _networks(cpus["peers-avx2"], NETWORKS),
        "untuned": _networks(cpus["peers"], UNTUNED),
        "threads": _table(["Network", "Plan", "One thread, ms", "Two threads, ms", "Gain"], _threads(cpus["peers"])),
        **{name: _networks(cpus[name], NETWORKS, stalls=True) for name in MODELLED},
        **{f"{name} engines": _engines(cpus[name]) for name in ("peers", *MODELLED)},
        "front ends": _table(["CPU", "Front end", *COMPARISON[1:-1]], _front_ends(titled)),
        "start": _start(process),
        "long": _table(
            ["WAV", "Seconds", "MB"], ([name, *_cost(cost, 1e-3)] for name, cost in process.get("long", {}).items())
        ),
    }

    def filled(found: re.Match[str]) -> str:
        if not sections[found[2]]:
            print(f"`{found[2]}` has no new figures, and is left as it is")
            return found[0]
        return f"{found[1]}{sections[found[2]]}\n{found[4]}"

    page.write_text(SECTION.sub(filled, page.read_text()))
    panels = {title: by_case for title, by_case in titled.items() if all(case.name in by_case for case in REFERENCE)}
    if panels:
        chart.draw(REFERENCE, panels, page.with_suffix(".svg"))


def _table(headings: Row, rows: Iterable[Row]) -> str:
    rule = "".join("|---" if heading in WORDS else "|--:" for heading in headings) + "|"
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", rule, *lines]) if lines else ""


def _headed(heading: str, rows: Iterable[Row]) -> Iterator[Row]:
    """Adds a first column, which is filled in the first row alone."""
    return (["" if index else heading, *row] for index, row in enumerate(rows))


def _having(by_case: ByCase, cases: Iterable[Case]) -> Iterator[tuple[Case, Figures]]:
    return ((case, by_case[case.name]) for case in cases if case.name in by_case)


def _time(figures: Figures, stage: Stage, engine: str, precision: Precision) -> str:
    best = figures.best(stage, engine, precision)
    return rounded(best.milliseconds) if best else "failed" if figures.tried(stage, engine, precision) else "–"


def _ratio(slow: Best | None, fast: Best | None) -> str:
    return f"{slow.milliseconds / fast.milliseconds:.2f}×" if slow and fast else "–"


def _comparisons(figures: Figures, stage: Stage, stalls: bool = False) -> Iterator[Row]:
    """A row of `COMPARISON` for each of corehum's plans."""
    peer, stalled = figures.fastest_peer(stage), figures.with_stalls()
    fastest = [f"{peer.engine}, {peer.precision}", rounded(peer.milliseconds)] if peer else ["–", "–"]
    for precision in PRECISIONS:
        if figures.tried(stage, COREHUM, precision):
            own = figures.best(stage, COREHUM, precision)
            ratios = [f"**{_ratio(peer, own)}**", _ratio(figures.fastest_peer(stage, precision), own)]
            row = [precision, _time(figures, stage, COREHUM, precision), *fastest, *ratios]
            if stalls:
                ratio = _ratio(stalled.fastest_peer(stage), stalled.best(stage, COREHUM, precision))
                row += [_time(stalled, stage, COREHUM, precision), ratio]
            yield row


def _by_model(by_case: ByCase, cases: Sequence[Case], stage: Stage, stalls: bool = False) -> Iterator[Row]:
    for case, figures in _having(by_case, cases):
        yield from _headed(case.title, _comparisons(figures, stage, stalls))


def _summary(cpus: Mapping[str, ByCase]) -> Iterator[Row]:
    for cpu, by_case in cpus.items():
        yield from _headed(cpu, _by_model(by_case, REFERENCE, "all"))


def _networks(by_case: ByCase, cases: Sequence[Case], stalls: bool = False) -> str:
    return _table(["Network", *COMPARISON, *(STALLS if stalls else [])], _by_model(by_case, cases, "network", stalls))


def _engines(by_case: ByCase) -> str:
    cases = list(_having(by_case, NETWORKS))
    peers = list(dict.fromkeys(peer for _, figures in cases for peer in figures.peers("network")))

    def cell(figures: Figures, peer: str) -> str:
        return " / ".join(_time(figures, "network", peer, precision) for precision in PRECISIONS)

    return _table(["Network", *peers], ([case.title, *(cell(each, peer) for peer in peers)] for case, each in cases))


def _threads(by_case: ByCase) -> Iterator[Row]:
    for case, figures in _having(by_case, NETWORKS):
        for precision in PRECISIONS:
            one, two = (figures.best("network", engine, precision) for engine in (COREHUM, COREHUM_TWO_THREADS))
            if one and two:
                yield [case.title, precision, rounded(one.milliseconds), rounded(two.milliseconds), _ratio(one, two)]


def _front_ends(cpus: Mapping[str, ByCase]) -> Iterator[Row]:
    def rows(by_case: ByCase) -> Iterator[Row]:
        for case, figures in _having(by_case, CASES.values()):
            own, peer = figures.best("front-end", COREHUM), figures.fastest_peer("front-end")
            if own and peer:
                yield [
                    case.title,
                    rounded(own.milliseconds),
                    peer.engine,
                    rounded(peer.milliseconds),
                    _ratio(peer, own),
                ]

    for cpu, by_case in cpus.items():
        yield from _headed(cpu, rows(by_case))


def _machine(runs: Iterable[Mapping[str, Any]]) -> str:
    machines = {
        f"{run['cpu']}, with corehum's `{run['isa']}` kernels.\nEach figure is "
        + ("the least CPU time of many runs, while other programs ran." if run["busy"] else "a median of wall times.")
        for run in runs
    }
    return "\n".join(f"The CPU is {machine}" for machine in sorted(machines))


def _cost(cost: Sequence[float] | None, time_scale: float = 1) -> list[str]:
    return [rounded(cost[0] * time_scale), f"{cost[1]:.1f}"] if cost else ["failed", ""]


def _start(process: Mapping[str, Any]) -> str:
    headings = [heading for case in REFERENCE for heading in (f"{case.title}, ms", "MB")]
    rows = (
        [engine, *(cell for case in REFERENCE for cell in _cost(process[case.name][engine]))]
        for engine in process.get(REFERENCE[0].name, ())
    )
    return _table(["Process", *headings], rows)
