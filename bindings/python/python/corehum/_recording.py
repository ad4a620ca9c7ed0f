"""Recordings in files and in arrays."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corehum import _native
from corehum._native import Error
from corehum._types import Channel, Floats, StrPath, floats

# The bits and the zero level of PCM, by the kind and size of the type that `scipy.io.wavfile` gives it.
_PCM = {("u", 1): (8, 128), ("i", 1): (8, 0), ("i", 2): (16, 0), ("i", 4): (32, 0)}
_MOST_CHANNELS = 64


class RecordingWarning(UserWarning):
    """A recording was read, but something about it is worth knowing, such as that it was cut short."""


def read_recording(path: StrPath, *, channel: Channel = None, rate: float | None = None) -> tuple[Floats, float]:
    """Reads one channel of a WAV, FLAC, text, LabVIEW, NumPy or MATLAB file, and returns the samples and their rate.

    Args:
        path: The file.
        channel: A number, counted from 1, or a column's name. The default is the first that holds a signal.
        rate: The rate in hertz, for a file that states none.
    """
    samples, rate, notes = _native.read_recording(path, channel_text(channel), rate, None)
    warn_of(notes, path)
    return samples, rate


def find_recordings(folder: StrPath) -> list[Path]:
    """Lists the recordings at any depth under `folder`, in order, passing over hidden files and documents."""
    return _native.find_recordings(folder)


def labelled_recordings(folder: StrPath) -> list[tuple[str, Path]]:
    """Lists the label and path of every `folder/label/recording`, in order."""
    return _native.find_labelled(folder)


def channel_text(channel: Channel) -> str | None:
    return None if channel is None else str(channel)


def warn_of(notes: list[str], source: object) -> None:
    for note in notes:
        warnings.warn(f"{source}: {note}", RecordingWarning, stacklevel=3)


def native_signal(
    signal: ArrayLike | StrPath, rate: float | None, channel: Channel, learnt: Channel = None
) -> "_native._Signal":
    """Puts a path or an array in the form that the native module takes. `learnt` is the default channel."""
    if not isinstance(signal, np.ndarray) and isinstance(signal, (str, os.PathLike)):
        return signal, channel_text(channel), rate
    if rate is None:
        raise Error("an array does not say how fast it was sampled: pass its rate in hertz")
    samples = np.asarray(signal)
    if channel is None and samples.squeeze().ndim > 1:
        channel = learnt
    if samples.ndim != 1 or channel is not None:
        samples = _one_channel(samples, channel)
    pcm = _PCM.get((samples.dtype.kind, samples.itemsize))
    if pcm is None:
        return floats(samples), float(rate), None
    bits, zero = pcm
    scaled = np.subtract(samples, zero, dtype=np.float32)
    scaled *= 2.0 ** (1 - bits)
    return scaled, float(rate), bits


def _one_channel(samples: NDArray[Any], channel: Channel) -> NDArray[Any]:
    """Libraries disagree on the order of the axes, so time is taken to run along the longer one."""
    channels = np.atleast_2d(samples.squeeze())
    if channels.ndim != 2 or not 0 < min(channels.shape) <= _MOST_CHANNELS:
        raise Error(f"an array of shape {samples.shape} is not one recording: pass samples, or samples by channels")
    if channels.shape[0] > channels.shape[1]:
        channels = channels.T
    chosen: NDArray[Any] = channels[_native.channel_index(channel_text(channel), len(channels))]
    if channel is None and len(channels) > 1 and (chosen[1:] >= chosen[:-1]).all() and chosen[-1] > chosen[0]:
        raise Error("the array's first column counts up, as time does: pass the signal's `channel`, counted from 1")
    return chosen
