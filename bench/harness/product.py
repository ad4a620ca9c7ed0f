"""Builds this checkout's corehum for release, and makes contenders of it."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
from functools import cache, partial
from pathlib import Path

from harness.cases import Case
from harness.contender import Array, Bind, Contender, Job, Stage
from harness.paths import OUTPUT, ROOT
from harness.results import COREHUM, COREHUM_AVX2, COREHUM_TWO_THREADS

AARCH64 = "aarch64-unknown-linux-gnu"


@cache
def import_package() -> None:
    """Puts a fresh build of the Python package first on the path."""
    wheels, package = OUTPUT / "wheels", OUTPUT / "package"
    for folder in (wheels, package):
        shutil.rmtree(folder, ignore_errors=True)
    maturin = [sys.executable, "-m", "maturin", "build", "--release", "--quiet", "--auditwheel=skip"]
    subprocess.run([*maturin, "--out", str(wheels)], cwd=ROOT / "bindings/python", check=True)
    shutil.unpack_archive(next(wheels.glob("*.whl")), package, "zip")
    sys.path.insert(0, str(package))


@cache
def command() -> Path:
    subprocess.run(["cargo", "build", "--release", "-p", "corehum", "--target-dir", "target"], cwd=ROOT, check=True)
    return ROOT / "target/release/corehum"


@cache
def aarch64_command() -> Path:
    """`CROSS_RUST` names the `bin` folder of a toolchain with the aarch64 target, if the default one lacks it."""
    environment = {"CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER": "aarch64-linux-gnu-gcc", **os.environ}
    if toolchain := environment.get("CROSS_RUST"):
        environment["PATH"] = toolchain + os.pathsep + environment["PATH"]
    build = ["cargo", "build", "--release", "-p", "corehum", "--target", AARCH64, "--target-dir", "target/cross"]
    subprocess.run(build, cwd=ROOT, env=environment, check=True)
    return ROOT / "target/cross" / AARCH64 / "release/corehum"


def _load(model_file: Path, stage: Stage, folder: Path, isa: str = "", threads: int = 1) -> Bind:
    """Through Python, as the peers are called. Unlike them it checks its inputs and makes its results in the call."""
    import corehum

    os.environ["COREHUM_ISA"] = isa
    model = corehum.Model(model_file, threads=threads)

    def bind(*inputs: Array) -> Job:
        if stage == "network":
            return Job(partial(model.forward, *inputs), lambda logits: {"logits": logits})
        if stage == "front-end":
            return Job(partial(model.features, inputs[0], model.rate), dict)
        return Job(partial(model.run, inputs[0], model.rate), lambda found: {"logits from samples": found[0].logits})

    return bind


def contenders(case: Case, stage: Stage, model_file: Path) -> list[Contender]:
    load = partial(_load, model_file, stage)
    chosen = [Contender(COREHUM, load)]
    if platform.machine() == "x86_64":
        chosen.append(Contender(COREHUM_AVX2, partial(load, isa="avx2")))
    if case.name == "lightdd" and stage != "front-end":
        chosen.append(Contender(COREHUM_TWO_THREADS, partial(load, threads=2)))
    return chosen
