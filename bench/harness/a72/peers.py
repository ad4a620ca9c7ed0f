"""The peers' modelled costs. They run as their aarch64 wheels under an aarch64 Python, which needs micromamba."""

from __future__ import annotations

import hashlib
import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from harness import loop
from harness.a72.estimate import SYSTEM_ROOT, estimate, totals
from harness.contender import Contender, Stage
from harness.paths import BENCH, CACHE
from harness.results import Figure

HOME = CACHE / "aarch64"
REQUIREMENTS = (BENCH / "requirements-peers.txt").read_text()
# fCWT has no aarch64 wheel, and pnnx only converts.
LEFT_OUT = ("#", "fcwt", "pnnx")
WHEEL_PLATFORMS = ("manylinux2014_aarch64", *(f"manylinux_2_{glibc}_aarch64" for glibc in (27, 28, 35)))
# The peers choose their kernels by these fields.
PI_4_CORE = """\
processor\t: {core}
BogoMIPS\t: 108.00
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""
# They differ by one turn through a case's windows.
FEW, MANY = 1, 5


def modelled(case_name: str, folder: Path, stage: Stage, peer: Contender) -> Figure:
    """A peer's work does not depend on the values of weights or inputs, so its figure outlives a change in them."""
    if peer.name.lower().startswith(LEFT_OUT):
        return Figure(stage, peer.name, peer.settings, "no aarch64 wheel")
    key = hashlib.sha256(f"{REQUIREMENTS} {stage} {peer}".encode()).hexdigest()[:12]
    path = CACHE / f"a72/{case_name}-{key}.json"
    if not path.exists():
        figure = Figure(stage, peer.name, peer.settings, _model(folder, stage, peer))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(figure))
    return Figure(*json.loads(path.read_text()))


def _model(folder: Path, stage: Stage, peer: Contender) -> float | str:
    _install()
    # With a fixed hash seed the two runs start up alike, and that part cancels.
    environment = os.environ | {"PYTHONPATH": f"{BENCH}:{HOME / 'peers'}", "PYTHONHASHSEED": "0"} | loop.WARM_HEAP
    environment |= {"PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        command = [f"{HOME}/bin/python3", *loop.arguments(Path(scratch), peer, folder, stage, checked=True), "{n}"]
        try:
            return totals(estimate(command, FEW, MANY, HOME / "root", environment))["modelled_ms"]
        except subprocess.CalledProcessError as error:
            if not error.cmd[0].startswith("qemu"):
                raise
            return f"exit status {error.returncode}"


@cache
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
    (HOME / "root/proc").mkdir(parents=True, exist_ok=True)
    (HOME / "root/proc/cpuinfo").write_text("".join(PI_4_CORE.format(core=core) for core in range(4)))
    (HOME / "root/lib").unlink(missing_ok=True)
    (HOME / "root/lib").symlink_to(SYSTEM_ROOT / "lib")
    installed.write_text(REQUIREMENTS)
