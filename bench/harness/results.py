"""Figures, the comparisons between them, and where they are kept until the page is written."""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness.contender import Stage
from harness.paths import OUTPUT

COREHUM = "corehum"
COREHUM_AVX2 = "corehum, AVX2"
COREHUM_TWO_THREADS = "corehum, two threads"
COREHUM_F16 = "corehum, f16 weights"


class Figure(NamedTuple):
    stage: Stage
    engine: str
    settings: str
    # Milliseconds, or why there are none.
    result: float | str


class Figures:
    """One case's figures. An engine counts at its best settings."""

    def __init__(self, figures: Sequence[Sequence[Any]]) -> None:
        self.all = [Figure(*figure) for figure in figures]

    def engines(self, stage: Stage) -> list[str]:
        return list(dict.fromkeys(figure.engine for figure in self.all if figure.stage == stage))

    def peers(self, stage: Stage) -> list[str]:
        return [engine for engine in self.engines(stage) if not engine.startswith(COREHUM)]

    def time(self, stage: Stage, engine: str) -> float | None:
        results = (figure.result for figure in self.all if (figure.stage, figure.engine) == (stage, engine))
        return min((result for result in results if not isinstance(result, str)), default=None)

    def fastest_peer(self, stage: Stage) -> float | None:
        if stage == "all":
            front_end, network = self.fastest_peer("front-end"), self.fastest_peer("network")
            return front_end + network if front_end and network else None
        return min(filter(None, (self.time(stage, peer) for peer in self.peers(stage))), default=None)

    def __str__(self) -> str:
        lines = []
        for stage, engine, settings, result in self.all:
            text = f"failed: {result}" if isinstance(result, str) else f"{result:9.4f} ms"
            if engine.startswith(COREHUM) and not isinstance(result, str) and (peer := self.fastest_peer(stage)):
                text += f"  {peer / result:5.2f}× the speed of the fastest peer"
            lines.append(f"  {stage:10}{engine:24}{settings:30}{text}")
        return "\n".join(lines)


def rounded(time: float) -> str:
    """Three significant figures, and never an exponent."""
    return f"{time:.{max(0, 2 - math.floor(math.log10(time)))}f}"


def load(name: str) -> dict[str, Any]:
    path = OUTPUT / f"results/{name}.json"
    return dict(json.loads(path.read_text())) if path.exists() else {}


def save(name: str, entries: dict[str, Any]) -> None:
    """Replaces these entries, and keeps the others."""
    path = OUTPUT / f"results/{name}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(load(name) | entries, indent=1))
