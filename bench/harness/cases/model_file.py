"""Each case as corehum takes it: one self-describing safetensors file."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
from safetensors.numpy import load_file, save_file

from harness.cases import METADATA_KEY, Case, Sources
from harness.paths import ROOT
from harness.peers import vibration


def write(case: Case, sources: Sources, path: Path) -> None:
    folder = sources.prepare(case)
    if case.architecture:
        # The bundled description lacks the check for unfamiliar input, which no peer makes.
        description = tomli_w.dumps(_description(sources.fitted(case), folder))
        save_file(
            load_file(folder / "weights.safetensors") | carried_ranges(case, sources), path, {METADATA_KEY: description}
        )
    else:
        from harness.cases import build

        build.export(case, sources, path)


def carried_ranges(case: Case, sources: Sources) -> dict[str, Any]:
    """The int8 ranges in a reference model's own file. Recordings may stray outside them, as a user's do."""
    tensors = load_file(sources.weights[case.trained]) if case.group == "reference" and case.trained else {}
    return {name: values for name, values in tensors.items() if name.startswith("corehum.range.")}


def _description(case: Case, folder: Path) -> dict[str, Any]:
    description = tomllib.loads((ROOT / f"compiler/architectures/{case.architecture}.toml").read_text())
    front_end = description["front_end"]
    transform = front_end["stages"][0]
    if not case.front_ends:
        del description["front_end"]
        with np.load(folder / "inputs.npz") as arrays:
            shapes = [values.shape[2:] for values in arrays.values()]
        names = ["spectrogram", "fmfcc"] if case.architecture == "lightdd" else ["image"]
        description["inputs"] = [{"name": name, "shape": shape} for name, shape in zip(names, shapes, strict=True)]
    elif case.signal == "sound":
        front_end["window"] = case.framing.window
        transform.update(length=case.framing.length, hop=case.framing.hop, fft=case.framing.fft)
        front_end["stages"][-1]["columns"] = case.framing.picks
    elif case.scalogram.decibels:
        front_end["level"] = "rms"
        del transform["frequencies"]
        transform.update(scales=case.scalogram.scales, log={"unit": "amplitude_db", "floor": 1e-12})
        front_end["stages"][-1]["range"] = case.scalogram.decibels
    elif case.pywavelets_precision:
        del transform["frequencies"]
        transform.update(scales=vibration.SCALES.tolist(), hop=1, pool=[4, vibration.WINDOW // vibration.SIDE])
        transform["pywavelets"] = {"precision": case.pywavelets_precision, "float32": True}
    return description
