"""The recordings that something is learnt from."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

from numpy.typing import ArrayLike

from corehum import _native
from corehum._native import Error
from corehum._recording import RecordingWarning, Selected, default_channels, find_recordings, native_signal
from corehum._types import StrPath

Signals: TypeAlias = Iterable[ArrayLike | StrPath | Selected]
Recordings: TypeAlias = StrPath | Signals


def listed(recordings: Recordings) -> Signals:
    """The recordings in a file, a folder, or a list of paths and arrays."""
    refuse_one_array(recordings)
    if isinstance(recordings, (str, os.PathLike)):
        return find_recordings(recordings) if Path(recordings).is_dir() else [recordings]
    return recordings


def refuse_one_array(recordings: object) -> None:
    if hasattr(recordings, "shape"):
        raise Error("pass a list of arrays, such as [samples]")


def native_corpus(signals: Signals, options: "_native._Options", plan: _native.Plan | None) -> "_native._Corpus":
    """An array that has just as many channels as were chosen is taken to hold those, if the choice does not fit it."""
    channel, rate, ignore_times = options
    default = channel or ("all" if plan is None else default_channels(plan))
    return [native_signal(signal, (None, rate, ignore_times), default) for signal in signals], options


def warn(text: str) -> None:
    warnings.warn(text, RecordingWarning, stacklevel=3)
