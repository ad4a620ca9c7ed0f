"""The ranges that int8 weights need."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from corehum import _native
from corehum._corpus import Recordings, listed, native_corpus, warn
from corehum._files import write_model
from corehum._recording import file_options
from corehum._types import Channel, StrPath, floats


def learn_ranges(
    model: StrPath,
    recordings: Recordings,
    output: StrPath,
    *,
    channel: Channel = None,
    rate: float | None = None,
    ignore_times: bool = False,
) -> list[str]:
    """Writes a copy of a safetensors `model` that compiles to int8 without recordings, and says what int8 costs it.

    Args:
        model: A self-describing safetensors file.
        recordings: Typical recordings of every class: a file, a folder, or a list of paths and arrays.
        output: The safetensors file to write, which may be `model` itself.
        channel: A number, counted from 1, a column's name, or a list of those. The default is the model's.
        rate: The rate in hertz of arrays, and of files that state none.
        ignore_times: Whether to take a table's rows as evenly spaced, whatever its time column says.
    """
    data = _native.read_file(model)
    ranges = of_recordings(data, (model, None, [], []), recordings, file_options(channel, rate, ignore_times))
    write_model(output, ranges.stored_in(data))
    return ranges.remarks()


def of_recordings(
    data: bytes, source: "_native._Source", recordings: Recordings, options: "_native._Options"
) -> _native.Ranges:
    corpus = native_corpus(listed(recordings), options, _native.Plan(data, source=source))
    return _native.Ranges.of_recordings(data, source, corpus, warn)


def of_examples(data: bytes, source: "_native._Source", examples: Sequence[ArrayLike] | ArrayLike) -> _native.Ranges:
    """One array alone stands for a list of one."""
    given: Sequence[Any] = examples if isinstance(examples, (list, tuple)) else [examples]
    arrays = [floats(array) for array in given]
    return _native.Ranges.of_examples(data, source, _native.Plan(data, source=source), arrays, warn)
