"""Usage: int8.py FOLDER COREHUM [EMULATOR...]. Compares int8 plans with f32 ones on the test splits in FOLDER/data.

With an EMULATOR, which is a whole command that runs corehum, the int8 plans run on that.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

FOLDER, NATIVE = Path(sys.argv[1]), sys.argv[2:3]
DEVICE = sys.argv[3:] or NATIVE
LEAST_AGREEMENT, MOST_LOSS = 0.99, 0.005


def models() -> Iterator[tuple[Path, Path, list[str], list[str]]]:
    """Each model with its recordings, the options that describe it, and those that give it ranges."""
    for model in sorted(Path("weights").glob("*-bldc.safetensors")):
        yield model, FOLDER / "data/bldc", [], []
    for model in sorted(path for path in FOLDER.glob("cases/*.safetensors") if "." not in path.stem):
        architecture, name = model.stem.rsplit("-", 1)
        data = FOLDER / "data" / name
        labels = ",".join(sorted(path.name for path in (data / "train").iterdir()))
        yield model, data, ["--arch", architecture, "--labels", labels], ["--recordings", str(data / "train")]


def diagnoses(command: list[str], model: Path, options: list[str], test: Path) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        plan = Path(scratch, "model.plan")
        subprocess.run([*NATIVE, "compile", model, *options, "-o", plan], check=True, stderr=subprocess.DEVNULL)
        subprocess.run([*command, "verify", plan], check=True, stdout=subprocess.DEVNULL)
        return list(map(json.loads, subprocess.check_output([*command, "run", plan, test, "--json"]).splitlines()))


def main() -> None:
    for model, data, described, ranges in models():
        exact = diagnoses(NATIVE, model, described, data / "test")
        rounded = diagnoses(DEVICE, model, [*described, "--weights", "int8", *ranges], data / "test")
        truth = np.array([Path(line["file"]).parent.name for line in exact])
        before, after = (
            np.array([max(line["probabilities"], key=line["probabilities"].get) for line in lines])
            for lines in (exact, rounded)
        )
        agreement, accuracies = (before == after).mean(), [(labels == truth).mean() for labels in (before, after)]
        statuses = np.mean([a["status"] == b["status"] for a, b in zip(exact, rounded, strict=True)])
        print(
            f"{model}: {len(truth)} windows, same top label {agreement:.2%}, same status {statuses:.2%}, "
            f"accuracy {accuracies[0]:.2%} in f32 and {accuracies[1]:.2%} in int8",
            flush=True,
        )
        assert min(agreement, statuses) >= LEAST_AGREEMENT and accuracies[0] - accuracies[1] <= MOST_LOSS


main()
