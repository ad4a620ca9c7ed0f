"""Runs one contender as a whole program, to be timed from its start."""

from __future__ import annotations

import pickle
import sys
from pathlib import Path

from harness.contender import Contender, Stage

# glibc then keeps freed memory, so that a peer that allocates on every call pays for no page faults.
WARM_HEAP = {"MALLOC_MMAP_THRESHOLD_": str(1 << 25), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}


def arguments(scratch: Path, contender: Contender, folder: Path, stage: Stage) -> list[str]:
    """What follows `python`."""
    task = scratch / "task.pickle"
    task.write_bytes(pickle.dumps((contender, folder, stage)))
    return ["-m", __name__, str(task)]


def main(task: str) -> None:
    contender, folder, stage = pickle.loads(Path(task).read_bytes())
    contender.jobs(folder, stage)[0].call()


if __name__ == "__main__":
    main(*sys.argv[1:])
