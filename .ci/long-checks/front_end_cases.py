"""Turns the expected stages in ../shared/cases into a file of front-end cases, each with its tolerance."""

from __future__ import annotations

import sys
from pathlib import Path

from cases import Case, Expected, contour_case, save
from safetensors.numpy import load_file

PICKS = f"""
    {{ name = "smooth", op = "pick", input = "candidates", columns = {list(range(24))} }},
]"""

lightdd, cwt = (Path(f"compiler/architectures/{name}.toml").read_text() for name in ("lightdd", "cwt-cnn"))
lightdd = lightdd.rstrip().removesuffix("]") + PICKS
sound = load_file("../shared/cases/lightdd-uav.stages.safetensors")
vibration = load_file("../shared/cases/cwt-cnn-cwru.stages.safetensors")
cases = {}
for index in range(3):
    stages = {
        "spectrogram": Expected(sound["spectrogram"][index], 1e-2, 1e-4),
        "smooth": Expected(sound["candidates"][index, :, :24], 1e-3),
        "candidates": Expected(sound["candidates"][index], 1e-1),
        "fmfcc": Expected(sound["fmfcc"][index], 1e-1),
    }
    cases[f"lightdd {index}"] = Case(lightdd, sound["signal"][index], stages)

    signal, pooled = vibration["signal"][index], vibration["pooled"][index]
    stages = {"pooled": Expected(pooled, 1e-3 * pooled.max()), "image": Expected(vibration["image"][index], 2e-3)}
    cases[f"cwt-cnn {index}"] = Case(cwt, signal, stages)
    for precision in 10, 12:
        description = cwt.replace("hop = 5, pool = [4, 4]", f"pool = [4, 20], pywavelets.precision = {precision}")
        pooled = vibration[f"pooled_pywt{precision}"][index]
        cases[f"pywt{precision} {index}"] = Case(description, signal, {"pooled": Expected(pooled, 1e-3 * pooled.max())})
    if signal.any():
        cases[f"contourf {index}"] = contour_case(signal, 256, 224)
save(cases, Path(sys.argv[1]))
