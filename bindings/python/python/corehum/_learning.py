"""Learning from recordings: what familiar input looks like, and a baseline."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from numpy.typing import ArrayLike

from corehum import _native
from corehum._model import Model
from corehum._native import Error
from corehum._recording import RecordingWarning, channel_text, find_recordings, labelled_recordings, native_signal
from corehum._types import Channel, StrPath


def calibrate(
    model: StrPath,
    recordings: StrPath | Iterable[tuple[str, ArrayLike | StrPath]],
    output: StrPath,
    *,
    channel: Channel = None,
    rate: float | None = None,
    tolerance: float | None = None,
) -> None:
    """Writes a copy of `model` that calls input far from `recordings` unfamiliar, as `corehum calibrate` does.

    Args:
        model: A plan, or a self-describing safetensors file.
        recordings: A folder laid out as `folder/label/recording`, or pairs of a label and a path or an array.
        output: The file to write, which is of the same kind as `model` unless its name ends in `.plan`.
        channel: A number, counted from 1, or a column's name. The model remembers it.
        rate: The rate in hertz of arrays, and of files that state none.
        tolerance: How many times further than usual input may lie from the recordings.
    """
    labelled = list(labelled_recordings(recordings) if isinstance(recordings, (str, os.PathLike)) else recordings)
    data, suffix = _native.read_file(model), Path(output).suffix
    keeps_model = suffix == ".safetensors" or not (suffix == ".plan" or data.startswith(_native.PLAN_MAGIC))
    corpus = _corpus((signal for _, signal in labelled), channel, rate, Model.from_bytes(data))
    labels = [label for label, _ in labelled]
    _native.write_atomically(output, _native.calibrate(data, corpus, labels, tolerance, keeps_model, _warn))


def baseline(
    recordings: StrPath | Iterable[ArrayLike | StrPath],
    *,
    extend: Model | None = None,
    channel: Channel = None,
    rate: float | None = None,
    detector: Literal["hum", "broadband"] | None = None,
    plan_rate: int | None = None,
    window: float | None = None,
    tolerance: float | None = None,
) -> Model:
    """Makes a detector from one machine's healthy `recordings`, as `corehum baseline` does.

    Args:
        recordings: A file, a folder, or a list of paths and arrays.
        extend: A baseline to add the recordings to. It keeps its detector, rate, window and tolerance.
        channel: A number, counted from 1, or a column's name. The baseline remembers it.
        rate: The rate in hertz of arrays, and of files that state none.
        detector: The default is `"hum"` if the recordings hold one.
        plan_rate: The baseline's rate in hertz.
        window: The length of a window in seconds.
        tolerance: How many times further than usual a window may lie from healthy.
    """
    choices = (detector, plan_rate, window, tolerance)
    if extend is not None and any(choice is not None for choice in choices):
        raise Error("a baseline that is extended keeps its detector, rate, window and tolerance")
    if hasattr(recordings, "shape"):
        raise Error("pass a list of arrays, such as [samples]")
    if isinstance(recordings, (str, os.PathLike)):
        recordings = find_recordings(recordings) if Path(recordings).is_dir() else [recordings]
    old = None if extend is None else extend._plan
    return Model.from_bytes(_native.baseline(_corpus(recordings, channel, rate, extend), old, choices, _warn))


def _corpus(
    signals: Iterable[ArrayLike | StrPath], channel: Channel, rate: float | None, model: Model | None
) -> "_native._Corpus":
    """An array of one channel is taken to be the chosen one already."""
    chosen = model.channel if channel is None and model is not None else channel
    return [native_signal(signal, rate, None, chosen) for signal in signals], channel_text(channel), rate


def _warn(text: str) -> None:
    warnings.warn(text, RecordingWarning, stacklevel=3)
