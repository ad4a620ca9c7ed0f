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
from corehum._pcm import scaled
from corehum._types import Channel, Floats, StrPath, floats

_MOST_CHANNELS = 64
# The most values that are searched for a channel that holds a signal, as in a sound file.
_LONGEST_SEARCH = 1 << 22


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

    Several channels come as `[channels, samples]`. A recording with a gap is refused, since an array cannot show it.

    Args:
        path: The file.
        channel: A number, counted from 1, a column's name, a list of those, or `"all"`. The default is the first that
            holds a signal.
        rate: The rate in hertz, for a file that states none.
        ignore_times: Whether to take a table's rows as evenly spaced, whatever its time column says.
    """
    stretches, count, rate, notes = _native.read_recording(path, file_options(channel, rate, ignore_times))
    samples = unbroken(stretches, count, rate, path)
    warn_of(notes, path)
    return samples, rate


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


def unbroken(stretches: list[Floats], count: int, rate: float, path: StrPath) -> Floats:
    """The samples of a recording of `count` channels, unless it has a gap."""
    if len(stretches) > 1:
        raise Error(
            f"{path}: there is a gap after {len(stretches[0]) / count / rate:g} s, which one array would hide. Give "
            "the path itself to the model, or use `FrontEnd.read_stretches`. If only the time stamps are wrong, pass "
            "ignore_times=True and the rate"
        )
    return by_channel(stretches[0], count)


def warn_of(notes: list[str], source: object) -> None:
    for note in notes:
        warnings.warn(f"{source}: {note}", RecordingWarning, stacklevel=3)


def native_signal(
    signal: ArrayLike | StrPath | Selected, options: "_native._Options", default: str | None = None
) -> "_native._Signal":
    """Puts a path or an array in the form that the native module takes.

    An array of several channels gives those that `options` name, or else the `default` ones, or else its first that
    holds a signal.
    """
    if not isinstance(signal, np.ndarray) and isinstance(signal, (str, os.PathLike)):
        return signal, options
    channel, rate, _ = options
    if rate is None:
        raise Error("an array does not say how fast it was sampled: pass its rate in hertz")
    if isinstance(signal, Selected):
        samples, bits = scaled(signal.samples)
    else:
        samples, bits = scaled(signal)
        if samples.ndim != 1 or channel is not None:
            samples = _chosen_channels(samples, channel, default, rate, bits)
    if samples.ndim == 1:
        return floats(samples), float(rate), bits, 1
    return floats(samples.T.ravel()), float(rate), bits, len(samples)


def default_channels(plan: _native.Plan) -> str | None:
    """The channels of an array that `plan` takes, unless others are chosen."""
    return plan.channel() or ("all" if plan.channels() > 1 else None)


def _chosen_channels(
    samples: NDArray[Any], channel: str | None, default: str | None, rate: float, bits: int | None
) -> NDArray[Any]:
    """Returns `[channels, samples]`. Libraries disagree on the order of the axes, so time is the longer one."""
    channels = np.atleast_2d(samples.squeeze())
    if channels.ndim != 2 or not 0 < min(channels.shape) <= _MOST_CHANNELS:
        raise Error(f"an array of shape {samples.shape} is not one recording: pass samples, or samples by channels")
    if channels.shape[0] > channels.shape[1]:
        channels = channels.T
    indices = _native.channel_indices(default if channel is None else channel, channel is None, len(channels))
    if channel is None and len(channels) > 1:
        if 0 in indices:
            _refuse_times(channels, 0)
        if default is None:
            indices = [_first_live(channels, rate, bits)]
    chosen: NDArray[Any] = channels[indices]
    return chosen


def _first_live(channels: NDArray[Any], rate: float, bits: int | None) -> int:
    """The first channel that holds a signal, or the first of all if none does."""
    start = channels[:, : _LONGEST_SEARCH // len(channels)]
    first = next(iter(_native.live_channels(floats(start.T.ravel()), len(start), rate, bits)), 0)
    if first == 0:
        return 0
    # In a sound such a channel is crosstalk and is passed over, but in a table it has another unit and is read.
    if any(_native.live_channels(floats(passed), 1, rate, bits) for passed in start[:first]):
        raise Error(
            f"the array's channel {first + 1} starts far louder than an earlier one that is not dead, so either may be "
            "the signal: pass its `channel`, counted from 1"
        )
    _refuse_times(channels, first)
    warnings.warn(f"there is no signal on channel 1; reading channel {first + 1}", RecordingWarning, stacklevel=5)
    return first


def _refuse_times(channels: NDArray[Any], index: int) -> None:
    values = channels[index]
    if values[-1] > values[0] and (values[1:] >= values[:-1]).all():
        raise Error(
            f"the array's column {index + 1} counts up, as time does: pass the signal's `channel`, counted from 1"
        )
