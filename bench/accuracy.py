"""Reproduces the figures in docs/accuracy.md: `corehum-train`, then `corehum eval`, beside an SVM.

    python bench/accuracy.py DATA OUTPUT [ARCH:SET ...] [--outdoors FOLDER]

DATA/SET holds either train/ and test/, each as label/recording, or label/recording alone, which is cross-validated by
file. Models are left in OUTPUT. Needs scikit-learn, and the corehum package with its `train` extra.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import corehum
import numpy as np
from corehum.train.pipeline import RECIPES
from numpy.typing import NDArray
from sklearn.metrics import precision_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

RUNS = ["lightdd:uav", "cwt-cnn:cwru", "lightdd:bldc", "cwt-cnn:bldc", "lightdd:electrical-faults"]
FOLDS = 3
GAINS_DB = (-20, -6, 6, 20)
OUTDOORS_DB = -10
# The stage that the SVM summarises, and its time axis in a batch.
SVM_STAGES = {"lightdd": ("candidates", 1), "cwt-cnn": ("pooled", 2)}


def splits(data: Path) -> Iterator[tuple[Path, Path]]:
    """Yields a folder to train on and one to test on, for the set's own split or for each fold."""
    if (data / "test").is_dir():
        yield data / "train", data / "test"
        return
    files = corehum.labelled_recordings(data)
    for parts in StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(files, [label for label, _ in files]):
        with tempfile.TemporaryDirectory() as scratch:
            folders = Path(scratch, "train"), Path(scratch, "test")
            for folder, indices in zip(folders, parts, strict=True):
                for _, path in (files[index] for index in indices):
                    copy = folder / path.relative_to(data)
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(path, copy)
            yield folders


def whole_windows(front_end: corehum.FrontEnd, folder: Path) -> Iterator[tuple[str, NDArray[np.float32]]]:
    for label, path in corehum.labelled_recordings(folder):
        signal = front_end.read(path)
        if count := len(signal) // front_end.window:
            yield label, signal[: count * front_end.window].reshape(count, -1)


def svm(architecture: str, front_end: corehum.FrontEnd, train: Path, test: Path) -> list[str]:
    """Returns what an RBF SVM on each feature's mean and deviation over time says of each test window."""
    stage, time = SVM_STAGES[architecture]

    def summarise(folder: Path) -> tuple[NDArray[np.float32], list[str]]:
        rows, labels = [], []
        for label, windows in whole_windows(front_end, folder):
            features = front_end(windows, [stage])[stage]
            rows.append(np.hstack([features.mean(axis=time), features.std(axis=time)]))
            labels += [label] * len(windows)
        return np.vstack(rows), labels

    return list(make_pipeline(StandardScaler(), SVC(C=10)).fit(*summarise(train)).predict(summarise(test)[0]))


def trials(
    signal: NDArray[np.float32], outdoors: dict[str, NDArray[np.float32]], random: np.random.Generator
) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yields a recording as a 16-bit converter would give it at other gains, and under each outdoor sound."""
    for decibels in GAINS_DB:
        yield (
            f"{decibels:+} dB",
            (signal * 2**15 * 10 ** (decibels / 20)).round().clip(-(2**15), 2**15 - 1).astype("i2"),
        )
    for name, sound in outdoors.items():
        excerpt = np.resize(np.roll(sound, random.integers(len(sound))), len(signal))
        yield name, signal + excerpt * (signal.std() / excerpt.std() * 10 ** (OUTDOORS_DB / 20))


def measure(architecture: str, data: Path, options: argparse.Namespace) -> dict[str, Any]:
    front_end = RECIPES[architecture]().front_end
    said: dict[str, list[str]] = {"network": [], "svm": []}
    paths = corehum.find_recordings(options.outdoors) if options.outdoors else []
    outdoors, random = {path.stem: front_end.read(path) for path in paths}, np.random.default_rng(options.seed)
    tried: dict[str, Counter[str]] = defaultdict(Counter)
    truth, confidence, reports, seconds = [], [], [], []
    for fold, (train, test) in enumerate(splits(data)):
        path = options.output / f"{architecture}-{data.name}{f'-{fold}' if fold else ''}.safetensors"
        command = [sys.executable, "-m", "corehum.train", "--arch", architecture, train, "-o", path]
        if not (options.resume and path.exists()):
            before = os.times()
            subprocess.run([*command, "--seed", str(options.seed)], stdout=sys.stderr, check=True)
            seconds.append(round(sum(os.times()[2:4]) - sum(before[2:4])))
        reports.append(json.loads(subprocess.check_output([options.corehum, "eval", path, test, "--json"])))
        model = corehum.Model(path)
        for label, windows in whole_windows(front_end, test):
            for window in model.run(windows.ravel(), front_end.rate):
                truth.append(label)
                said["network"].append(model.labels[window.logits.argmax()])
                confidence.append(max(window.probabilities.values()))
            for name, signal in trials(windows.ravel(), outdoors, random):
                labels = (window.label for window in model.run(signal, front_end.rate))
                tried[name].update({label: "right", None: "no_label"}.get(own, "wrong") for own in labels)
        said["svm"] += svm(architecture, front_end, train, test)

    def scores(name: str) -> dict[str, float]:
        precision = precision_score(truth, said[name], average="macro", zero_division=0)
        return {"accuracy": float(np.mean(np.array(truth) == said[name])), "precision": float(precision)}

    def pooled(parts: list[dict[str, Any]]) -> dict[str, int]:
        return {key: sum(part[key] for part in parts) for key in ("right", "wrong", "no_label")}

    return {
        "run": f"{architecture}:{data.name}",
        "windows": pooled(reports),
        "recordings": pooled([report["per_recording"] for report in reports]),
        "network": scores("network"),
        "svm": scores("svm"),
        "mean_confidence": float(np.mean(confidence)),
        "trials": tried,
        "training_cpu_seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("runs", nargs="*", default=RUNS, metavar="ARCH:SET")
    parser.add_argument("--outdoors", type=Path, metavar="FOLDER", help="outdoor sound to mix into the test recordings")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--resume", action="store_true", help="keep the models that are already in OUTPUT")
    parser.add_argument("--corehum", default="corehum", help="the corehum binary")
    options = parser.parse_intermixed_args()
    options.output.mkdir(parents=True, exist_ok=True)
    for run in options.runs:
        architecture, name = run.split(":")
        print(json.dumps(measure(architecture, options.data / name, options)), flush=True)


if __name__ == "__main__":
    main()
