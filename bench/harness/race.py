"""Times contenders in turns, so that whatever the machine does to one it does to all.

Each has a process of its own: a crash is then one failed row, and no library changes another's floating-point mode.
"""

from __future__ import annotations

import itertools
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

from harness import avx2_alone
from harness.contender import Contender, Job, Stage, check, failure
from harness.loop import WARM_HEAP
from harness.results import Figure

ROUNDS = 12
# After this many rounds, settings that take this many times their engine's best time at that precision drop out.
HEATS, HOPELESS = 3, 1.3


@dataclass
class _Entry:
    contender: Contender
    stage: Stage
    process: ProcessPoolExecutor
    summary: Callable[[list[float]], float]
    times: list[float] = field(default_factory=list)
    failure: str | None = None

    @property
    def rivalry(self) -> tuple[str, ...]:
        """Entries that share this differ only in their settings."""
        return self.stage, self.contender.name, self.contender.precision

    @property
    def milliseconds(self) -> float:
        return 1e3 * self.summary(self.times)


def race(
    contenders: Sequence[tuple[Stage, Contender]], folder: Path, seconds: float, busy: bool = False, avx2: bool = False
) -> list[Figure]:
    """Checks every contender's outputs, then gives each about `seconds` in all.

    A figure is the median wall time, or on a `busy` machine the least CPU time.
    """
    summary = min if busy else statistics.median
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    with ExitStack() as stack, mock.patch.dict(os.environ, WARM_HEAP):
        entries = [
            _Entry(contender, stage, stack.enter_context(ProcessPoolExecutor(1, context)), summary)
            for stage, contender in contenders
        ]
        loads = [entry.process.submit(_load, entry.contender, folder, entry.stage, avx2) for entry in entries]
        for entry, load in zip(entries, loads, strict=True):
            if error := load.exception():
                entry.failure = failure(error)
        running = [entry for entry in entries if not entry.failure]
        for turn in range(ROUNDS):
            if turn == HEATS:
                running = [entry for entry in running if entry.milliseconds < HOPELESS * _best(entry, running)]
            for entry in running:
                entry.times += entry.process.submit(_time, seconds / ROUNDS, busy).result()
    return [Figure.of(entry.stage, entry.contender, entry.failure or entry.milliseconds) for entry in entries]


def _best(entry: _Entry, entries: Sequence[_Entry]) -> float:
    return min(other.milliseconds for other in entries if other.rivalry == entry.rivalry)


# The rest runs in a contender's process.
_jobs: Iterator[Job]


def _load(contender: Contender, folder: Path, stage: Stage, avx2: bool) -> None:
    global _jobs
    if avx2:
        avx2_alone.hold()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    jobs = contender.jobs(folder, stage)
    check(jobs, folder, contender.precision)
    _jobs = itertools.cycle(jobs)


def _time(seconds: float, cpu_time: bool) -> list[float]:
    clock = time.process_time if cpu_time else time.perf_counter
    # The others have emptied the caches since the last turn.
    next(_jobs).call()
    times: list[float] = []
    end = clock() + seconds
    while not times or clock() < end:
        call = next(_jobs).call
        start = clock()
        call()
        times.append(clock() - start)
    return times
