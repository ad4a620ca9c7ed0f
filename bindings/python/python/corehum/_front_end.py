"""A front end without a network, for computing the features to train on."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from corehum import _native
from corehum._description import FrontEndSpec, compile_front_end
from corehum._pcm import scaled
from corehum._recording import by_channel, default_channels, file_options, native_signal, unbroken, warn_of
from corehum._types import Channel, Floats, Shape, StrPath, floats


class FrontEnd:
    """Computes features with the code that the device runs. It can be pickled, and shared between threads.

    Args:
        spec: `"lightdd"`, `"cwt-cnn"`, or a description's `front_end` table as a dictionary, TOML text or TOML file.

    Attributes:
        table: The `front_end` table.
        rate: Samples in a second.
        window: Samples of each channel in a window.
        channels: Channels in a window.
        stages: The shape of each stage, in order.
    """

    def __init__(self, spec: FrontEndSpec) -> None:
        self._plan, self.table = compile_front_end(spec)
        self.rate: int = self.table["rate"]
        self.window: int = self.table["window"]
        self.channels = self._plan.channels()
        self.stages: dict[str, Shape] = {name: tuple(shape) for name, shape in self._plan.shapes()[0]}

    def __call__(self, windows: ArrayLike, stages: Sequence[str] | None = None) -> dict[str, Floats]:
        """Returns `stages`, or all of them, for one window or a batch of them at the front end's rate.

        A window is `[window]`, or `[channels, window]` if there are several.
        """
        names = list(self.stages if stages is None else stages)
        return dict(zip(names, self._plan.transform(floats(scaled(windows)[0]), names), strict=True))

    def read(
        self, path: StrPath, *, channel: Channel = None, rate: float | None = None, ignore_times: bool = False
    ) -> Floats:
        """Reads a recording as `read_recording` does, and resamples it to the front end's rate."""
        stretches, notes = _native.read_stretches(path, file_options(channel, rate, ignore_times), self._plan)
        samples = unbroken(stretches, self.channels, self.rate, path)
        warn_of(notes, path)
        return samples

    def read_stretches(
        self, path: StrPath, *, channel: Channel = None, rate: float | None = None, ignore_times: bool = False
    ) -> list[Floats]:
        """Like `read`, but takes a recording with gaps, and cuts it wherever samples were lost."""
        stretches, notes = _native.read_stretches(path, file_options(channel, rate, ignore_times), self._plan)
        warn_of(notes, path)
        return [by_channel(stretch, self.channels) for stretch in stretches]

    def sensor_states(
        self,
        signal: ArrayLike | StrPath,
        rate: float | None = None,
        *,
        channel: Channel = None,
        ignore_times: bool = False,
    ) -> list[str]:
        """Returns `"ok"` or the sensor's fault for each whole window of a recording, judged before resampling."""
        options = file_options(channel, rate, ignore_times)
        return self._plan.sensor_states(native_signal(signal, options, default_channels(self._plan)))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrontEnd, (self.table,)

    def __repr__(self) -> str:
        return f"FrontEnd(rate={self.rate}, window={self.window}, stages={self.stages})"
