"""The peers' modelled costs. They run as their aarch64 wheels under an aarch64 Python, which needs micromamba."""

from __future__ import annotations

import hashlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import loop
from harness.cases import Case, Sources
from harness.contender import Contender, Stage
from harness.cost_model import emulated
from harness.cost_model.emulated import Task
from harness.cost_model.estimate import CPUS, SYSTEM_ROOT, Cpu, price, totals, trace
from harness.paths import BENCH, CACHE
from harness.results import Figure

HOME = CACHE / "aarch64"
REQUIREMENTS = (BENCH / "requirements-peers.txt").read_text()
# fCWT has no aarch64 wheel.
LEFT_OUT = ("#", "fcwt")
WHEEL_PLATFORMS = ("manylinux2014_aarch64", *(f"manylinux_2_{glibc}_aarch64" for glibc in (27, 28, 35)))
# The peers choose their kernels by these fields of /proc/cpuinfo.
CORE = """\
processor\t: {core}
BogoMIPS\t: 108.00
Features\t: fp asimd evtstrm {features}
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: {part}
CPU revision\t: 3

"""
PARTS = {
    "cortex-a72": {"part": "0xd08", "features": "crc32 cpuid"},
    "cortex-a76": {"part": "0xd0b", "features": "crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp"},
}


def cached(case: Case, cpu: Cpu) -> list[Figure]:
    """The figures of those of the case's peers that have been modelled."""
    paths = (_path(case, cpu, stage, peer) for stage in case.stages for peer in case.peers(stage))
    return [Figure(*json.loads(path.read_text())) for path in paths if path.exists()]


def model(cases: Sequence[Case], sources: Sources, cpu: Cpu, stage: Stage | None, only: Sequence[str]) -> None:
    """Adds the chosen peers to the cache. Each has one emulated process for all its work, since starting is slow."""
    by_peer: dict[str, dict[Path, Task]] = {}
    for case in cases:
        for each in case.stages:
            for peer in case.peers(each):
                path = _path(case, cpu, each, peer)
                has_wheel = not peer.name.lower().startswith(LEFT_OUT)
                if stage in (each, None) and peer.matches(only) and has_wheel and not path.exists():
                    task = Task(peer, sources.prepare(case), each, 1 if case.is_large else 2)
                    by_peer.setdefault(peer.name, {})[path] = task
    for tasks in by_peer.values():
        _install()
        for path, figure in zip(tasks, _figures(list(tasks.values()), cpu), strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps(figure))


def _path(case: Case, cpu: Cpu, stage: Stage, peer: Contender) -> Path:
    """A peer's work does not depend on the values of weights or inputs, so its figure outlives a change in them."""
    key = hashlib.sha256(f"{REQUIREMENTS} {stage} {peer}".encode()).hexdigest()[:12]
    return CACHE / cpu.name / f"{case.name}-{key}.json"


def _figures(tasks: Sequence[Task], cpu: Cpu) -> Iterator[Figure]:
    environment = os.environ | {"PYTHONPATH": f"{BENCH}:{HOME / 'peers'}", "PYTHONHASHSEED": "0"} | loop.WARM_HEAP
    with tempfile.TemporaryDirectory() as scratch:
        given, written = Path(scratch, "tasks"), Path(scratch, "outcomes")
        given.write_bytes(pickle.dumps(tasks))
        command = [f"{HOME}/bin/python3", "-m", emulated.__name__, str(given), str(written)]
        runs, status = trace(command, cpu, HOME / cpu.name, environment)
        if not written.exists():
            raise SystemExit(f"the aarch64 Python in {HOME} did not start: exit status {status}")
        outcomes = written.read_text().splitlines()
    for task, failure in zip(tasks, outcomes, strict=False):
        if failure:
            yield Figure.of(task.stage, task.peer, failure)
        else:
            cost, runs = totals(price(runs[: task.runs], cpu)), runs[task.runs :]
            yield Figure.of(task.stage, task.peer, cost["modelled_ms"], cost["with_stalls_ms"])
    # A crash fails one task, and the others get a new process.
    if left := tasks[len(outcomes) :]:
        yield Figure.of(left[0].stage, left[0].peer, f"exit status {status}")
        yield from _figures(left[1:], cpu) if left[1:] else ()


def _install() -> None:
    installed = HOME / "installed"
    if installed.exists() and installed.read_text() == REQUIREMENTS:
        return
    # The host's minor version, so that the bytecode that pip writes serves both.
    version = "{}.{}".format(*sys.version_info)
    python = ["--prefix", str(HOME), "--platform=linux-aarch64", "--channel=conda-forge", f"python={version}"]
    subprocess.run(["micromamba", "create", "--yes", "--quiet", *python], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary=:all:", "--upgrade"]
    wheels = [line for line in REQUIREMENTS.splitlines() if not line.startswith(LEFT_OUT)]
    platforms = [f"--platform={name}" for name in WHEEL_PLATFORMS]
    subprocess.run([*pip, *platforms, f"--target={HOME / 'peers'}", *wheels], check=True)
    for cpu in CPUS.values():
        root = HOME / cpu.name
        (root / "proc").mkdir(parents=True, exist_ok=True)
        (root / "proc/cpuinfo").write_text("".join(CORE.format(core=core, **PARTS[cpu.name]) for core in range(4)))
        (root / "lib").unlink(missing_ok=True)
        (root / "lib").symlink_to(SYSTEM_ROOT / "lib")
    installed.write_text(REQUIREMENTS)
