"""Figures, the comparisons between them, and where they are kept until the page is written."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from harness.contender import Contender, Precision, Stage
from harness.paths import OUTPUT

COREHUM = "corehum"
COREHUM_TWO_THREADS = "corehum, two threads"


class Figure(NamedTuple):
    stage: Stage
    engine: str
    precision: Precision
    settings: str
    # Milliseconds, or why there are none.
    result: float | str
    # Only a cost model has this.
    with_stalls: float | None = None

    @classmethod
    def of(cls, stage: Stage, contender: Contender, result: float | str, with_stalls: float | None = None) -> Figure:
        return cls(stage, contender.name, contender.precision, contender.settings, result, with_stalls)


class Best(NamedTuple):
    milliseconds: float
    engine: str
    precision: Precision


class Figures:
    """One case's figures on one CPU. An engine counts at its best settings."""

    def __init__(self, figures: Iterable[Sequence[Any]]) -> None:
        self.all = [Figure(*figure) for figure in figures]

    def with_stalls(self) -> Figures:
        return Figures(figure._replace(result=figure.with_stalls) for figure in self.all if figure.with_stalls)

    def peers(self, stage: Stage) -> list[str]:
        engines = dict.fromkeys(figure.engine for figure in self.all if figure.stage == stage)
        return [engine for engine in engines if not engine.startswith(COREHUM)]

    def tried(self, stage: Stage, engine: str, precision: Precision | None = None) -> list[Figure]:
        """Without a precision, those at any."""
        chosen = (figure for figure in self.all if (figure.stage, figure.engine) == (stage, engine))
        return [figure for figure in chosen if precision in (figure.precision, None)]

    def best(self, stage: Stage, engine: str, precision: Precision | None = None) -> Best | None:
        tried = self.tried(stage, engine, precision)
        timed = (Best(each.result, engine, each.precision) for each in tried if not isinstance(each.result, str))
        return min(timed, default=None)

    def fastest_peer(self, stage: Stage, precision: Precision | None = None) -> Best | None:
        """No peer does both halves, so `all` is the fastest network with the fastest front end's time added."""
        if stage != "all":
            return min(filter(None, (self.best(stage, peer, precision) for peer in self.peers(stage))), default=None)
        front_end, network = self.fastest_peer("front-end"), self.fastest_peer("network", precision)
        if not (front_end and network):
            return None
        return network._replace(milliseconds=front_end.milliseconds + network.milliseconds)

    def __str__(self) -> str:
        return "\n".join(map(self._line, self.all))

    def _line(self, figure: Figure) -> str:
        stage, engine, precision, settings, result, with_stalls = figure
        line = f"  {stage:10}{engine:24}{precision:6}{settings:30}"
        if isinstance(result, str):
            return f"{line}failed: {result}"
        line += f"{result:9.4f} ms" + (f", {with_stalls:.4f} with stalls" if with_stalls else "")
        if engine.startswith(COREHUM):
            for alike, words in (None, "the fastest peer"), (precision, f"the fastest in {precision}"):
                if peer := self.fastest_peer(stage, alike):
                    line += f", {peer.milliseconds / result:.2f}× {words}"
        return line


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
