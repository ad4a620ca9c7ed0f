"""What is timed. Reading this catalogue imports no PyTorch; `build` makes each case's files."""

from __future__ import annotations

import hashlib
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from safetensors import safe_open

from harness import convert
from harness.contender import STAGES, Contender, Stage
from harness.paths import BENCH, CACHE
from harness.peers import sound, vibration
from harness.peers.runtimes import RUNTIMES

METADATA_KEY = "corehum"
Group = Literal["reference", "features", "untuned", "mobile", "field"]
Signal = Literal["sound", "vibration", "picture", "raw", "short", "patch"]


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    group: Group
    # A function of `networks`, and its keywords.
    network: str
    signal: Signal
    sizes: Mapping[str, Any] = field(default_factory=dict)
    # The architecture whose trained weights it has. The others' weights are seeded, or come with the network.
    trained: str | None = None
    # A case that names none is timed as a network alone.
    front_ends: Sequence[Contender] = ()
    framing: sound.Framing = sound.Framing()  # noqa: RUF009
    scalogram: vibration.Scalogram = vibration.Scalogram()  # noqa: RUF009
    pywavelets_precision: int | None = None

    @property
    def architecture(self) -> str | None:
        """The bundled description that fits its network. Any other network is exported."""
        return self.trained or {"lightdd": "lightdd", "cwt_cnn": "cwt-cnn"}.get(self.network)

    @property
    def is_large(self) -> bool:
        """Whether one run under an emulator takes seconds, and far outgrows the caches."""
        return self.group == "mobile"

    @property
    def stages(self) -> Sequence[Stage]:
        if self.group == "features":
            return ["front-end"]
        return STAGES if self.front_ends else ["network"]

    def peers(self, stage: Stage) -> Sequence[Contender]:
        """No peer does both halves, so for `all` corehum is compared with the sum of the fastest at each."""
        return {"network": RUNTIMES, "front-end": self.front_ends, "all": []}[stage]


def _pywavelets(precision: int) -> Case:
    return Case(
        f"pywt-{precision}",
        f"CWT-CNN's image as PyWavelets makes it, precision {precision}",
        "features",
        "cwt_cnn",
        "vibration",
        front_ends=vibration.pywavelets_front_ends(precision),
        pywavelets_precision=precision,
    )


def _untuned(name: str, title: str, network: str, signal: Signal, **sizes: Any) -> Case:
    return Case(name, title, "untuned", network, signal, sizes)


def _timm(name: str, title: str, model: str) -> Case:
    return Case(name, title, "mobile", "timm_model", "picture", {"name": model})


_CASES = [
    Case("lightdd", "LightDD", "reference", "lightdd", "sound", trained="lightdd", front_ends=sound.SOUND_FRONT_ENDS),
    Case(
        "cwt-cnn",
        "CWT-CNN",
        "reference",
        "cwt_cnn",
        "vibration",
        trained="cwt-cnn",
        front_ends=vibration.VIBRATION_FRONT_ENDS,
    ),
    Case(
        "cwt-paper",
        "CWT-CNN's image with the paper's even steps of frequency",
        "features",
        "cwt_cnn",
        "vibration",
        front_ends=[*vibration.VIBRATION_FRONT_ENDS, vibration.FCWT],
    ),
    _pywavelets(10),
    _pywavelets(12),
    Case("cwt-cnn-no-zeros", "CWT-CNN, no zeros to skip", "untuned", "without_zeros", "vibration", trained="cwt-cnn"),
    _untuned("lightdd-narrow", "LightDD, width 8, hidden 32", "lightdd", "sound", width=8, hidden=32),
    _untuned("lightdd-wide", "LightDD, width 32, hidden 128", "lightdd", "sound", width=32, hidden=128),
    _untuned("lightdd-odd", "LightDD, width 10, hidden 51", "lightdd", "sound", width=10, hidden=51, spatial=99),
    _untuned("lightdd-stacked", "LightDD, two LSTM layers", "lightdd", "sound", lstm_layers=2),
    Case(
        "lightdd-50ms",
        "LightDD, 50 ms frames",
        "untuned",
        "lightdd",
        "sound",
        trained="lightdd",
        front_ends=sound.SOUND_FRONT_ENDS,
        framing=sound.Framing(800, 400, 1024, 159_600),
    ),
    _untuned("lightdd-224", "LightDD on a 3 × 224 × 224 image", "lightdd", "picture", channels=3),
    _untuned("cwt-cnn-odd", "CWT-CNN, 7 and 13 channels", "cwt_cnn", "vibration", widths=(7, 13), hidden=(99, 37)),
    _untuned("cwt-cnn-wide", "CWT-CNN, 16 and 32 channels", "cwt_cnn", "vibration", widths=(16, 32), hidden=(256, 64)),
    _untuned("cwt-cnn-224", "CWT-CNN on a 3 × 224 × 224 image", "cwt_cnn", "picture", size=224),
    _untuned("raw-1d", "1-D CNN on 16,000 raw samples", "raw_cnn", "raw"),
    _timm("mobilenet-v2", "MobileNetV2", "mobilenetv2_100.ra_in1k"),
    _timm("mobilenet-v3", "MobileNetV3-Small", "mobilenetv3_small_100.lamb_in1k"),
    _timm("ghostnet", "GhostNet", "ghostnet_100"),
    Case("shufflenet-v2", "ShuffleNetV2", "mobile", "shufflenet", "picture"),
    _timm("resnet-18", "ResNet-18", "resnet18.a1_in1k"),
    Case("cnn-gru", "CNN-GRU", "field", "cnn_gru", "short"),
    Case("transformer", "Small Transformer", "field", "transformer", "short"),
    Case("autoencoder", "Convolutional autoencoder", "field", "autoencoder", "patch"),
]
CASES = {case.name: case for case in _CASES}


@dataclass(frozen=True)
class Sources:
    """The trained weights of each architecture, and the recordings that every input is cut from."""

    weights: Mapping[str, Path]
    recordings: Sequence[Path]

    def prepare(self, case: Case) -> Path:
        """The case's folder, which is made if the cache lacks it."""
        folder = self.folder(case)
        if not (folder / "expected.npz").exists() or ("network" in case.stages and convert.pending(folder)):
            from harness.cases import build

            build.for_peers(self.fitted(case), self, folder)
        return folder

    def fitted(self, case: Case) -> Case:
        """The case with the front end that its weights were trained on. With another they would see only nonsense."""
        if not case.trained:
            return case
        with safe_open(self.weights[case.trained], "numpy") as file:
            description = tomllib.loads((file.metadata() or {}).get(METADATA_KEY, ""))
        if "front_end" not in description:
            return case
        first, *_, last = description["front_end"]["stages"]
        if case.signal == "sound":
            return replace(case, framing=replace(case.framing, picks=last["columns"]))
        if "log" not in first:
            return case
        scales = [vibration.CENTRE * vibration.RATE / frequency for frequency in first["frequencies"]]
        return replace(case, scalogram=vibration.Scalogram(scales, last["range"]))

    def folder(self, case: Case) -> Path:
        """The case's place in the cache, which changes with anything that it is made from."""
        digest = hashlib.sha256(repr((case.network, case.signal, case.sizes, case.framing)).encode())
        trained = [self.weights[case.trained]] if case.trained else []
        versions = [BENCH / f"requirements-{kind}.txt" for kind in ("peers", "converters")]
        for path in [*versions, *trained, *self.recordings]:
            digest.update(path.read_bytes())
        return CACHE / "cases" / f"{case.name}-{digest.hexdigest()[:12]}"
