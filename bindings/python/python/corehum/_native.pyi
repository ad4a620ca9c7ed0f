from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self, TypeAlias, final

from corehum._types import Floats, StrPath

_Options: TypeAlias = tuple[str | None, float | None, bool]
_Signal: TypeAlias = tuple[Floats, float, int | None, int] | tuple[StrPath, _Options]
_Shapes: TypeAlias = list[tuple[str, list[int]]]
_Bands: TypeAlias = list[tuple[float, float, float]]
_Figures: TypeAlias = tuple[float, int, float, float, float] | None
_Findings: TypeAlias = list[tuple[str, int, float, float, float, int | None]]
_Background: TypeAlias = tuple[float, _Bands] | None
_Classes: TypeAlias = tuple[int | None, list[int]]
_Sensor: TypeAlias = tuple[bool, int | None]
_Distances: TypeAlias = tuple[float | None, float | None, float | None]
_Row: TypeAlias = tuple[
    float, str, _Classes, list[float], Floats, _Sensor, _Distances, _Findings, _Background, _Figures
]
_Corpus: TypeAlias = tuple[Sequence[_Signal], _Options]
_Source: TypeAlias = tuple[StrPath, str | None, list[tuple[str, Sequence[int]]], list[tuple[str, float]]]

__all__ = [
    "METADATA_KEY",
    "PLAN_MAGIC",
    "VERSION",
    "Error",
    "Plan",
    "Ranges",
    "architecture",
    "baseline",
    "calibrate",
    "channel_indices",
    "channel_names",
    "digest",
    "find_known",
    "find_labelled",
    "find_recordings",
    "live_channels",
    "read_file",
    "read_recording",
    "read_stretches",
    "test_pattern",
    "weather",
    "write_atomically",
]

VERSION: str
METADATA_KEY: str
PLAN_MAGIC: bytes

class Error(ValueError): ...

@final
class Plan:
    def __new__(
        cls,
        data: bytes,
        *,
        threads: int = 1,
        weights: str = "f32",
        ranges: Ranges | None = None,
        expose_layers: bool = False,
        source: _Source | None = None,
    ) -> Self: ...
    @staticmethod
    def front_end(description: str) -> Plan: ...
    def to_bytes(self) -> bytes: ...
    def labels(self) -> tuple[list[str], list[str], list[str]]: ...
    def window(self) -> tuple[int, int] | None: ...
    def shapes(self) -> tuple[_Shapes, _Shapes, _Shapes]: ...
    def channel(self) -> str | None: ...
    def channels(self) -> int: ...
    def task(self) -> str | None: ...
    def isa(self) -> str: ...
    def diagnose(
        self, signal: _Signal, stride: float | None, indicators: bool, mains: int | None
    ) -> tuple[list[_Row], list[str]]: ...
    def sensor_states(self, signal: _Signal) -> list[str]: ...
    def features(
        self, signal: _Signal, stride: float | None, stages: Sequence[str]
    ) -> tuple[list[Floats], list[str]]: ...
    def transform(self, windows: Floats, stages: Sequence[str]) -> list[Floats]: ...
    def forward(self, arrays: Sequence[Floats], outputs: Sequence[str]) -> list[Floats]: ...
    def self_check(self) -> list[tuple[str, float, float]] | None: ...

@final
class Ranges:
    @staticmethod
    def of_recordings(model: bytes, source: _Source, corpus: _Corpus, warn: Callable[[str], object]) -> Ranges: ...
    @staticmethod
    def of_examples(
        model: bytes, source: _Source, exact: Plan, arrays: Sequence[Floats], warn: Callable[[str], object]
    ) -> Ranges: ...
    def remarks(self) -> list[str]: ...
    def stored_in(self, model: bytes) -> bytes: ...

def baseline(
    corpus: _Corpus,
    extend: Plan | None,
    choices: tuple[str | None, int | None, float | None, float | None],
    warn: Callable[[str], object],
) -> bytes: ...
def calibrate(
    model: bytes,
    corpus: _Corpus,
    labels: Sequence[str],
    tolerance: float | None,
    keeps_model: bool,
    warn: Callable[[str], object],
) -> bytes: ...
def architecture(name: str) -> str: ...
def read_file(path: StrPath) -> bytes: ...
def write_atomically(path: StrPath, data: bytes) -> None: ...
def test_pattern(size: int, seed: int) -> Floats: ...
def digest(values: Floats) -> Floats: ...
def read_recording(path: StrPath, options: _Options) -> tuple[list[Floats], int, float, list[str]]: ...
def read_stretches(path: StrPath, options: _Options, plan: Plan) -> tuple[list[Floats], list[str]]: ...
def channel_indices(channel: str | None, is_learnt: bool, count: int) -> list[int]: ...
def channel_names(path: StrPath, options: _Options) -> list[str]: ...
def live_channels(frames: Floats, channels: int, rate: float, bits: int | None) -> list[int]: ...
def find_known(path: StrPath) -> list[tuple[str, Path]]: ...
def find_recordings(folder: StrPath) -> list[Path]: ...
def find_labelled(folder: StrPath) -> list[tuple[str, Path]]: ...
def weather(rate: int, length: int, seed: int) -> list[Floats]: ...
