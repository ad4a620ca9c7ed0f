"""Recordings in files and in arrays."""

import os
import warnings
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Selected:
    """Samples, or channels by samples, that are already the channels that a model takes, in its order."""

    samples: Floats


def read_recording(
    path: StrPath, *, channel: Channel = None, rate: float | None = None, ignore_times: bool = False
) -> tuple[Floats, float]:
    """Reads a recording as the command line does, and returns the samples and their rate.

    Several channels come as `[channels, samples]`.

    Args:
        path: The file.
        channel: A number, counted from 1, a column's name, a list of those, or `"all"`. The default is the first that
            holds a signal.
        rate: The rate in hertz, for a file that states none.
        ignore_times: Whether to take a table's rows as evenly spaced, whatever its time column says.
    """
    samples, names, rate, notes = _native.read_recording(path, file_options(channel, rate, ignore_times))
    warn_of(notes, path)
    return by_channel(samples, len(names)), rate


def find_recordings(folder: StrPath) -> list[Path]:
    """Lists the recordings at any depth under `folder`, in order, passing over hidden files and documents."""
    return _native.find_recordings(folder)


def labelled_recordings(folder: StrPath) -> list[tuple[str, Path]]:
    """Lists the label and path of every `folder/label/recording`, in order."""
    return _native.find_labelled(folder)


def channel_text(channel: Channel) -> str | None:
    if isinstance(channel, (list, tuple, range)):
        return ",".join(map(str, channel))
    return None if channel is None else str(channel)


def file_options(channel: Channel, rate: float | None, ignore_times: bool) -> "_native._Options":
    return channel_text(channel), rate, ignore_times


def by_channel(samples: Floats, count: int) -> Floats:
    """Gives samples of `count` channels, which lie one after another, an axis of channels if there are several."""
    return samples if count == 1 else samples.reshape(count, len(samples) // count)


def warn_of(notes: list[str], source: object) -> None:
    for note in notes:
        warnings.warn(f"{source}: {note}", RecordingWarning, stacklevel=3)


def native_signal(
    signal: ArrayLike | StrPath | Selected, options: "_native._Options", default: str | None = None
) -> "_native._Signal":
    """Puts a path or an array in the form that the native module takes.

    An array of several channels gives those that `options` name, or else the `default` ones, or else its first.
    """
    if not isinstance(signal, np.ndarray) and isinstance(signal, (str, os.PathLike)):
        return signal, options
    channel, rate, _ = options
    if rate is None:
        raise Error("an array does not say how fast it was sampled: pass its rate in hertz")
    if isinstance(signal, Selected):
        samples: NDArray[Any] = signal.samples
    else:
        samples = np.asarray(signal)
        if samples.ndim != 1 or channel is not None:
            samples = _chosen_channels(samples, channel, default)
    count = 1 if samples.ndim == 1 else len(samples)
    frames = samples if samples.ndim == 1 else samples.T.ravel()
    pcm = _PCM.get((frames.dtype.kind, frames.itemsize))
    if pcm is None:
        return floats(frames), float(rate), None, count
    bits, zero = pcm
    scaled = np.subtract(frames, zero, dtype=np.float32)
    scaled *= 2.0 ** (1 - bits)
    return scaled, float(rate), bits, count


def default_channels(plan: _native.Plan) -> str | None:
    """The channels of an array that `plan` takes, unless others are chosen."""
    return plan.channel() or ("all" if plan.channels() > 1 else None)


def _chosen_channels(samples: NDArray[Any], channel: str | None, default: str | None) -> NDArray[Any]:
    """Returns `[channels, samples]`. Libraries disagree on the order of the axes, so time is the longer one."""
    channels = np.atleast_2d(samples.squeeze())
    if channels.ndim != 2 or not 0 < min(channels.shape) <= _MOST_CHANNELS:
        raise Error(f"an array of shape {samples.shape} is not one recording: pass samples, or samples by channels")
    if channels.shape[0] > channels.shape[1]:
        channels = channels.T
    indices = _native.channel_indices(default if channel is None else channel, channel is None, len(channels))
    first = channels[0]
    if channel is None and len(channels) > 1 and 0 in indices and first[-1] > first[0] and _never_falls(first):
        raise Error("the array's first column counts up, as time does: pass the signal's `channel`, counted from 1")
    chosen: NDArray[Any] = channels[indices]
    return chosen


def _never_falls(values: NDArray[Any]) -> bool:
    return bool((values[1:] >= values[:-1]).all())
