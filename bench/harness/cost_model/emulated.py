"""Runs under QEMU: checks and warms each peer in turn, then marks its runs for the cost model."""

from __future__ import annotations

import itertools
import os
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

from harness.contender import Contender, Stage, check, failure


class Task(NamedTuple):
    peer: Contender
    folder: Path
    stage: Stage
    # How many runs are marked, after as many that are checked.
    runs: int


def main(tasks: str, outcomes: str) -> None:
    """Writes a line for each task that it gets through: empty, or why the peer failed."""
    with Path(outcomes).open("w", buffering=1) as lines:
        for peer, folder, stage, runs in pickle.loads(Path(tasks).read_bytes()):
            try:
                jobs = peer.jobs(folder, stage)
                check(jobs[:runs], folder, peer.precision)
            except Exception as error:
                print(failure(error), file=lines)
                continue
            for job in itertools.islice(itertools.cycle(jobs), runs, 2 * runs):
                os.getppid()
                job.call()
                os.getppid()
            print(file=lines)


if __name__ == "__main__":
    main(*sys.argv[1:])
