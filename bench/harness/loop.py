"""Runs one contender as a whole program, to be modelled under QEMU or timed from its start."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

from harness.contender import Contender, Stage, check

# glibc then keeps freed memory, so that a peer that allocates on every call pays for no page faults.
WARM_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def arguments(scratch: Path, contender: Contender, folder: Path, stage: Stage, checked: bool) -> list[str]:
    """What follows `python`, up to the number of iterations."""
    task = scratch / "task.pickle"
    task.write_bytes(pickle.dumps((contender, folder, stage, checked)))
    return ["-m", __name__, str(task)]


def main(task: str, iterations: str) -> None:
    contender, folder, stage, checked = pickle.loads(Path(task).read_bytes())
    jobs = contender.jobs(folder, stage)
    if checked:
        check(jobs, folder)
    for iteration in range(int(iterations)):
        jobs[iteration % len(jobs)].call()


if __name__ == "__main__":
    main(*sys.argv[1:])
