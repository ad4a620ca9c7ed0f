"""Holds the engines to AVX2 on a CPU that has more."""

from __future__ import annotations

import ctypes
import subprocess
import tempfile
from pathlib import Path

# For what is loaded before `hold` is called.
SETTINGS = {
    "COREHUM_ISA": "avx2",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def hold() -> None:
    """Hides AVX-512 and VNNI from every library that this process loads from now on."""
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "avx2_alone.so")
        subprocess.run(["gcc", "-O2", "-shared", "-fPIC", Path(__file__).with_suffix(".c"), "-o", library], check=True)
        if ctypes.CDLL(str(library)).hide_wider_instructions():
            raise RuntimeError("--avx2 needs a CPU with the flag `cpuid_fault`")
