"""Whole processes: the time and memory to a first result, and an hour of sound. Needs GNU time."""

from __future__ import annotations

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from harness import loop, product, results
from harness.cases import CASES, Sources, signals
from harness.peers import sound, vibration
from harness.results import COREHUM

CD_RATE = 44_100


def measure(sources: Sources, command: Path) -> None:
    """Each figure is milliseconds and peak resident megabytes, or `None` for a process that failed."""
    figures: dict[str, dict[str, tuple[float, float] | None]] = {}
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        wav = scratch / "input.wav"
        for case, rate in ((CASES["lightdd"], sound.RATE), (CASES["cwt-cnn"], vibration.RATE)):
            folder, plan = sources.prepare(case), product.compiled(case, "f32", sources)
            soundfile.write(wav, signals.windows(case, sources.recordings)[0], rate, "PCM_16")
            row = figures[case.name] = {COREHUM: _cost([command, "run", plan, wav, "--json"], 31, lines=1)}
            for peer in case.peers("network"):
                if peer.name not in row:
                    arguments = loop.arguments(scratch, peer, folder, "network")
                    row[peer.name] = _cost([sys.executable, *arguments], 3)

        signal = (signals.joined(sources.recordings, CD_RATE).clip(-1, 1) * 32_767).astype(np.int16)
        figures["long"], plan = {}, product.compiled(CASES["lightdd"], "f32", sources)
        for title, seconds in (("A minute", 60), ("An hour", 3_600)):
            soundfile.write(wav, np.resize(signal, seconds * CD_RATE), CD_RATE)
            run: list[str | Path] = [command, "run", plan, wav, "--json"]
            figures["long"][title] = _cost(run, 3, lines=seconds * sound.RATE // sound.Framing().window)
    for case_name, row in figures.items():
        for title, cost in row.items():
            print(f"{case_name:10}{title:16}" + (f"{cost[0]:9.1f} ms {cost[1]:7.1f} MB" if cost else "failed"))
    results.save("process", figures)


def _cost(command: Sequence[str | Path], runs: int, lines: int | None = None) -> tuple[float, float] | None:
    # A child's peak memory starts at its parent's, so a small parent has to measure it. This run fills the page cache.
    first = subprocess.run(["time", "--format=%M", *command], capture_output=True, text=True, check=False)
    if first.returncode or lines not in (None, len(first.stdout.splitlines())):
        print(first.stderr, file=sys.stderr)
        return None
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times), int(first.stderr.split()[-1]) * 1024 / 1e6
