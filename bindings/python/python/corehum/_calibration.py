"""Teaching a model what familiar input looks like."""

import os
from collections.abc import Iterable
from pathlib import Path

from numpy.typing import ArrayLike

from corehum import _native
from corehum._model import Model
from corehum._recording import labelled_recordings, native_signal, warn_of
from corehum._types import Channel, StrPath


def calibrate(
    model: StrPath,
    recordings: StrPath | Iterable[tuple[str, ArrayLike | StrPath]],
    output: StrPath,
    *,
    channel: Channel = None,
    rate: float | None = None,
) -> None:
    """Writes a copy of `model` that calls input far from `recordings` unfamiliar, as `corehum calibrate` does.

    Args:
        model: A plan, or a self-describing safetensors file.
        recordings: A folder laid out as `folder/label/recording`, or pairs of a label and a path or an array.
        output: The file to write, which is of the same kind as `model` unless its name ends in `.plan`.
        channel: A number, counted from 1, or a column's name.
        rate: The rate in hertz of arrays, and of files that state none.
    """
    labelled = list(labelled_recordings(recordings) if isinstance(recordings, (str, os.PathLike)) else recordings)
    signals = [(label, native_signal(signal, rate, channel)) for label, signal in labelled]
    data, notes = _native.calibrate(_native.read_file(model), signals)
    for (_, signal), own in zip(labelled, notes, strict=True):
        warn_of(own, signal)
    if data.startswith(_native.PLAN_MAGIC) or Path(output).suffix == ".plan":
        Model.from_bytes(data).save(output)
    else:
        _native.write_atomically(output, data)
