"""The chart of docs/performance.md: the time from samples to probabilities, in one panel for each model and CPU."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from harness.cases import Case
from harness.contender import PRECISIONS
from harness.results import COREHUM, Figures, rounded

OWN, FRONT_END, NETWORK = "#0b6e99", "#d0d4d8", "#8a9299"
LEGEND = {"corehum, both halves": OWN, "The fastest peer front end": FRONT_END, "The peer's network": NETWORK}
# Text stays text, and the same figures give the same file.
STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": COREHUM, "font.size": 9}


def draw(cases: Sequence[Case], panels: Mapping[str, Mapping[str, Figures]], path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, 2.4 * len(panels)), layout="constrained")
        grid = figure.subplots(len(panels), len(cases), squeeze=False)
        for row, (kind, by_case) in zip(grid, panels.items(), strict=True):
            for axes, case in zip(row, cases, strict=True):
                axes.set_title(f"{case.title}, {kind}", loc="left", fontweight="bold", fontsize=9)
                _bars(axes, by_case[case.name])
        handles = [Patch(color=colour, label=label) for label, colour in LEGEND.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles), frameon=False)
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def _bars(axes: Axes, figures: Figures) -> None:
    """Each peer is shown at its fastest precision."""
    for time, _, precision in sorted(filter(None, (figures.best("all", COREHUM, each) for each in PRECISIONS))):
        bar = axes.barh(f"{COREHUM}, {precision}", time, color=OWN)
        axes.bar_label(bar, [f"{rounded(time)} ms"], padding=3, fontweight="bold")
    front_end = fastest.milliseconds if (fastest := figures.fastest_peer("front-end")) else 0
    networks = (figures.best("network", peer) for peer in figures.peers("network"))
    for time, peer, precision in sorted(filter(None, networks)):
        axes.barh(f"{peer}, {precision}", front_end, color=FRONT_END)
        bar = axes.barh(f"{peer}, {precision}", time, left=front_end, color=NETWORK)
        axes.bar_label(bar, [f"{rounded(front_end + time)} ms"], padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.2)
    axes.set_xticks([])
    axes.tick_params(left=False)
    axes.spines[["top", "right", "bottom"]].set_visible(False)
