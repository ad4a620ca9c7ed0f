"""Release builds of this checkout."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path

from harness.paths import OUTPUT, ROOT

AARCH64 = "aarch64-unknown-linux-gnu"
PACKAGE = OUTPUT / "package"
COMMAND = ROOT / "target/release/corehum"
AARCH64_COMMAND = ROOT / "target/cross" / AARCH64 / "release/corehum"


def package() -> None:
    wheels = OUTPUT / "wheels"
    shutil.rmtree(wheels, ignore_errors=True)
    maturin = [sys.executable, "-m", "maturin", "build", "--release", "--auditwheel=skip", "--out", str(wheels)]
    subprocess.run(maturin, cwd=ROOT / "bindings/python", check=True)
    unpack(next(wheels.glob("*.whl")))


def unpack(wheel: Path) -> None:
    """The Python package is unpacked rather than installed, since checkouts may share an environment."""
    shutil.rmtree(PACKAGE, ignore_errors=True)
    shutil.unpack_archive(wheel, PACKAGE, "zip")


def command() -> None:
    subprocess.run(["cargo", "build", "--release", "-p", "corehum", "--target-dir", "target"], cwd=ROOT, check=True)


def aarch64_command() -> None:
    """`CROSS_RUST` names the `bin` folder of a toolchain with the aarch64 target, if the default one lacks it."""
    environment = {"CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER": "aarch64-linux-gnu-gcc", **os.environ}
    if toolchain := environment.get("CROSS_RUST"):
        environment["PATH"] = toolchain + os.pathsep + environment["PATH"]
    build = ["cargo", "build", "--release", "-p", "corehum", "--target", AARCH64, "--target-dir", "target/cross"]
    subprocess.run(build, cwd=ROOT, env=environment, check=True)
