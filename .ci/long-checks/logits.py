"""Usage: logits.py FOLDER COREHUM AARCH64_COREHUM. Compares `corehum run` with FOLDER/cases/*.logits.jsonl."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

FOLDER, NATIVE = Path(sys.argv[1]), [sys.argv[2]]
EMULATED = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", "/usr/aarch64-linux-gnu", sys.argv[3]]
TOLERANCES = {"f32": 1e-2, "f16": 5e-2}
# A closer call than this may go either way within the tolerance.
CLEAR_MARGIN = 0.1


def kernel_sets() -> dict[str, list[str]]:
    flags = Path("/proc/cpuinfo").read_text().split()
    native = ["portable"] + [isa for isa, flag in [("avx2", "avx2"), ("avx512", "avx512vl")] if flag in flags]
    return dict.fromkeys(native, NATIVE) | {"neon": EMULATED}


def check(case: Path, weights: str, plan: Path) -> None:
    name = case.name.removesuffix(".logits.jsonl")
    architecture, data = name.rsplit("-", 1)
    test = FOLDER / "data" / data / "test"
    labels = ",".join(sorted(path.name for path in (test.parent / "train").iterdir()))
    options = ["--arch", architecture, "--labels", labels, "--weights", weights, "-o", str(plan)]
    subprocess.run([*NATIVE, "compile", case.with_name(f"{name}.safetensors"), *options], check=True)

    def key(line: dict[str, str]) -> tuple[tuple[str, ...], float]:
        return Path(line["file"]).parts[-2:], round(float(line["start"]), 4)

    references = [json.loads(line) for line in case.read_text().splitlines()]
    expected = np.array([line["logits"] for line in references])
    is_clear = np.diff(np.sort(expected)[:, -2:])[:, 0] > CLEAR_MARGIN
    for isa, command in kernel_sets().items():
        output = subprocess.check_output([*command, "run", plan, test, "--json"], env=os.environ | {"COREHUM_ISA": isa})
        results = {key(line): line for line in map(json.loads, output.splitlines())}
        found = np.array([results[key(line)]["logits"] for line in references])
        error = np.abs(found - expected).max()
        print(f"{name} {weights} {isa}: {len(found)} windows, largest error {error:.1e}", flush=True)
        assert error <= TOLERANCES[weights]
        assert (found.argmax(1) == expected.argmax(1))[is_clear].all()
        assert all(line["status"] == "ok" for line in results.values())


def main() -> None:
    cases = sorted(FOLDER.glob("cases/*.logits.jsonl"))
    assert cases
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases:
            for weights in TOLERANCES:
                check(case, weights, Path(scratch, "model.plan"))


main()
