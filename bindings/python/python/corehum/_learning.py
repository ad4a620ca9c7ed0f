"""Learning from recordings: what familiar input looks like, and a baseline."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from corehum import _native
from corehum._corpus import Recordings, listed, native_corpus, refuse_one_array, warn
from corehum._files import write_model
from corehum._model import Model
from corehum._native import Error
from corehum._recording import Selected, file_options
from corehum._types import Channel, StrPath


def calibrate(
    model: StrPath,
    recordings: StrPath | Iterable[tuple[str, ArrayLike | StrPath | Selected] | ArrayLike | StrPath],
    output: StrPath,
    *,
    channel: Channel = None,
    rate: float | None = None,
    tolerance: float | None = None,
    ignore_times: bool = False,
) -> None:
    """Writes a copy of `model` that knows `recordings`, as `corehum calibrate` does.

    A classifier then calls input far from them unfamiliar. An autoencoder gets its threshold from them.

    Args:
        model: A plan, or a self-describing safetensors file.
        recordings: A folder laid out as `folder/label/recording`, or pairs of a label and a path or an array.
            An autoencoder needs no labels: a file, a folder or a list of healthy recordings will do.
        output: The file to write, which is of the same kind as `model` unless its name ends in `.plan`.
        channel: A number, counted from 1, a column's name, or a list of those. The model remembers it.
        rate: The rate in hertz of arrays, and of files that state none.
        tolerance: How many times further than usual input may lie from the recordings.
        ignore_times: Whether to take a table's rows as evenly spaced, whatever its time column says.
    """
    refuse_one_array(recordings)
    given = _native.find_known(recordings) if isinstance(recordings, (str, os.PathLike)) else recordings
    labelled = [_labelled(item) for item in given]
    data, suffix = _native.read_file(model), Path(output).suffix
    keeps_model = suffix == ".safetensors" or not (suffix == ".plan" or data.startswith(_native.PLAN_MAGIC))
    corpus = native_corpus(
        (signal for _, signal in labelled), file_options(channel, rate, ignore_times), _native.Plan(data)
    )
    labels = [label for label, _ in labelled]
    write_model(output, _native.calibrate(data, corpus, labels, tolerance, keeps_model, warn))


def baseline(
    recordings: Recordings,
    *,
    extend: Model | None = None,
    channel: Channel = None,
    rate: float | None = None,
    detector: Literal["hum", "broadband"] | None = None,
    plan_rate: int | None = None,
    window: float | None = None,
    tolerance: float | None = None,
    ignore_times: bool = False,
) -> Model:
    """Makes a detector from one machine's healthy `recordings`, as `corehum baseline` does.

    Args:
        recordings: A file, a folder, or a list of paths and arrays.
        extend: A baseline to add the recordings to. It keeps its detector, rate, window and tolerance.
        channel: A number, counted from 1, a column's name, or a list of those. The default is all that hold a signal.
        rate: The rate in hertz of arrays, and of files that state none.
        detector: The default is `"hum"` if the recordings hold one.
        plan_rate: The baseline's rate in hertz.
        window: The length of a window in seconds.
        tolerance: How many times further than usual a window may lie from healthy.
        ignore_times: Whether to take a table's rows as evenly spaced, whatever its time column says.
    """
    choices = (detector, plan_rate, window, tolerance)
    if extend is not None and any(choice is not None for choice in choices):
        raise Error("a baseline that is extended keeps its detector, rate, window and tolerance")
    old = None if extend is None else extend._plan
    corpus = native_corpus(listed(recordings), file_options(channel, rate, ignore_times), old)
    return Model.from_bytes(_native.baseline(corpus, old, choices, warn))


def _labelled(item: Any) -> tuple[str, ArrayLike | StrPath | Selected]:
    is_pair = isinstance(item, (tuple, list)) and len(item) == 2 and isinstance(item[0], str)
    return (item[0], item[1]) if is_pair else ("", item)
