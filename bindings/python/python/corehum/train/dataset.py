"""Reading a folder of labelled recordings, and holding part of it out."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TypedDict

import numpy as np
from tqdm import tqdm

from corehum import Error, FrontEnd, _native, find_recordings, labelled_recordings
from corehum._recording import file_options
from corehum._types import Channel, Floats

HELD_OUT_SHARE = 0.2
_SPLIT_NAMES = {"train", "training", "test", "testing", "val", "valid", "validation"}

Note = Callable[[str], None]


class Options(TypedDict):
    """How files are read."""

    channel: Channel
    rate: float | None
    ignore_times: bool


@dataclass(frozen=True, eq=False)
class Recording:
    """The usable part of one file: stretches of at least one window, at the front end's rate.

    Here and in the rest of training, time is a signal's last axis, and any axis before it holds the channels.
    """

    label: str
    path: Path
    stretches: list[Floats]
    window: int

    def __len__(self) -> int:
        return sum(stretch.shape[-1] // self.window for stretch in self.stretches)

    def windows(self) -> Iterator[Floats]:
        """Yields the whole windows, which do not overlap."""
        for stretch in self.stretches:
            yield from _whole_windows(stretch, self.window)

    def part(self, first: int, last: int) -> "Recording":
        """Returns windows `first` up to `last`."""
        stretches = []
        for stretch in self.stretches:
            count = stretch.shape[-1] // self.window
            start, end = max(first, 0), min(last, count)
            if start < end:
                stretches.append(stretch[..., start * self.window : end * self.window])
            first, last = first - count, last - count
        return replace(self, stretches=stretches)


@dataclass(frozen=True)
class Split:
    """Recordings to learn from, recordings to validate on, and the labels whose one recording is in both."""

    training: list[Recording]
    validation: list[Recording]
    split_in_time: list[str]


def find(folder: Path) -> list[tuple[str, Path]]:
    """Lists the label and path of each recording, and refuses a folder that is not one of classes."""
    files = labelled_recordings(folder)
    labels = sorted({label for label, _ in files})
    if len(labels) < 2:
        raise Error(
            f"{folder} has recordings of {len(labels)} label, and training needs two or more, each in a folder of its "
            "own. With healthy recordings alone, use `corehum baseline`"
        )
    if all(label.casefold() in _SPLIT_NAMES for label in labels):
        raise Error(f"{folder} holds splits ({', '.join(labels)}), not labels: pass the folder of the training split")
    return files


def choose_channels(path: Path, options: Options, note: Note) -> tuple[Options, int]:
    """Returns options that read the same channels of every file, going by the one at `path`, and their number."""
    asked = options["channel"]
    try:
        probe = file_options("all" if asked is None else asked, options["rate"], options["ignore_times"])
        names = _native.channel_names(path, probe)
    except Error:
        if asked is not None:
            raise
        # Reading the first signal alone may still work, or else will say why not.
        return options, 1
    if asked is None and len(names) > 1:
        note(f"{path} has {len(names)} channels and the first is learnt; for all, pass --channel {','.join(names)}")
    return ({**options, "channel": names} if asked == "all" else options), 1 if asked is None else len(names)


def read(files: Sequence[tuple[str, Path]], front_end: FrontEnd, options: Options, note: Note) -> list[Recording]:
    """Reads every file, leaving out copies, which would leak into validation, and windows with a sensor fault."""
    recordings = []
    seen: dict[bytes, Recording] = {}
    for label, path in tqdm(files, desc="reading", unit="file", leave=False, disable=None):
        signals = [own for own in front_end.read_stretches(path, **options) if own.shape[-1] >= front_end.window]
        if not signals:
            note(f"{path} is shorter than one window of {front_end.window / front_end.rate:g} s, and is left out")
            continue
        checked, stretches, states = iter(front_end.sensor_states(path, **options)), [], []
        for signal in signals:
            own = _states(signal, checked, front_end.window)
            # The samples after the last whole window are worth having when recordings are only a few windows long.
            tail_is_ok = front_end.sensor_states(signal[..., -front_end.window :], front_end.rate) == ["ok"]
            stretches += _stretches(signal, own, tail_is_ok, front_end.window)
            states += own
        if faults := Counter(state for state in states if state != "ok"):
            counts = ", ".join(f"{count} {state}" for state, count in faults.items())
            note(f"{path}: {faults.total()} of {len(states)} windows are left out ({counts})")
        recording = Recording(label, path, stretches, front_end.window)
        if not recording.stretches:
            continue
        original = seen.setdefault(hashlib.sha256(b"".join(signal.data for signal in signals)).digest(), recording)
        if original is recording:
            recordings.append(recording)
        elif original.label == label:
            note(f"{path} is a copy of {original.path}, and is left out")
        else:
            raise Error(f"{path} and {original.path} hold the same samples under two labels: remove the wrong one")
    return recordings


def read_background(folder: Path, front_end: FrontEnd, options: Options, note: Note) -> list[Floats]:
    """Reads the usable stretches of every recording under `folder`, each channel by itself."""
    recordings = read([("background", path) for path in find_recordings(folder)], front_end, options, note)
    if not recordings:
        raise Error(
            f"{folder} has no background to mix in: it needs a recording of {front_end.window / front_end.rate:g} s or "
            "more from a working sensor"
        )
    return [own for recording in recordings for stretch in recording.stretches for own in np.atleast_2d(stretch)]


def _whole_windows(signal: Floats, window: int) -> Floats:
    """Returns a view with the window axis first."""
    count = signal.shape[-1] // window
    return np.moveaxis(signal[..., : count * window].reshape(*signal.shape[:-1], count, window), -2, 0)


def _states(signal: Floats, checked: Iterator[str], window: int) -> list[str]:
    """Takes each whole window's state from `checked`. Resampling spreads a NaN into windows that passed the check."""
    return [
        "non-finite" if state == "ok" and not np.isfinite(samples).all() else state
        for samples, state in zip(_whole_windows(signal, window), checked, strict=False)
    ]


def _stretches(signal: Floats, states: list[str], tail_is_ok: bool, window: int) -> list[Floats]:
    stretches = []
    end = 0
    for state, run in groupby(states):
        start, end = end, end + len(list(run))
        if state == "ok":
            last = None if end == len(states) and tail_is_ok else end * window
            stretches.append(signal[..., start * window : last])
    return stretches


def require_enough(recordings: Sequence[Recording], labels: Sequence[str], least: int, window_seconds: float) -> None:
    """Refuses labels with fewer than `least` usable windows, and says what to record."""
    have = {label: sum(len(recording) for recording in recordings if recording.label == label) for label in labels}
    if short := [f"{label} has {count * window_seconds:g} s" for label, count in have.items() if count < least]:
        raise Error(
            f"too little to train on: {', '.join(short)}. Each label needs {least * window_seconds:g} s of usable "
            f"signal, in whole windows of {window_seconds:g} s. For a model that holds when the load changes, record "
            "each label five times or more, for a minute, at different loads"
        )


def hold_out(recordings: Sequence[Recording], labels: Sequence[str], random: np.random.Generator) -> Split:
    """Holds out a fifth of each label's recordings, or the end of its only one, after a gap."""
    split = Split([], [], [])
    for label in labels:
        own = [recording for recording in recordings if recording.label == label]
        if len(own) == 1:
            windows = len(own[0])
            held, gap = _share(windows, HELD_OUT_SHARE), _share(windows, HELD_OUT_SHARE / 2)
            split.training.append(own[0].part(0, windows - held - gap))
            split.validation.append(own[0].part(windows - held, windows))
            split.split_in_time.append(label)
        else:
            chosen = set(random.permutation(len(own))[: _share(len(own), HELD_OUT_SHARE)])
            for index, recording in enumerate(own):
                (split.validation if index in chosen else split.training).append(recording)
    return split


def _share(count: int, share: float) -> int:
    return max(1, round(count * share))
