"""Running a model."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from numpy.typing import ArrayLike

from corehum import _int8, _native
from corehum._corpus import Recordings
from corehum._files import write_model
from corehum._native import Error
from corehum._recording import default_channels, file_options, native_signal, warn_of
from corehum._results import Comparison, Diagnosis, diagnosis_of
from corehum._types import Channel, Floats, Shape, StrPath, floats


class Model:
    """A compiled model. It can be pickled, and any number of threads can run it at once.

    Args:
        path: A plan, or a safetensors or ONNX file, which is compiled as it opens.
        spec: The path of a description, in place of any that the model's file holds.
        shapes: The shape of each ONNX input that has open axes, with its batch axis.
        values: A number for each ONNX input that is a setting, such as a sample rate.
        weights: The precision to compile the model's weights to. `"int8"` needs the ranges of each layer's input.
            A model from `corehum-train` carries them, and any other learns them from `recordings` or `examples`.
        recordings: Typical recordings of every class: a file, a folder, or a list of paths and arrays.
        examples: Typical input for the network: one array for each of its inputs, with a batch axis.
        channel: The channel of `recordings` to read. The default is the model's.
        rate: The rate in hertz of arrays among `recordings`, and of files that state none.
        ignore_times: Whether to take a table's rows as evenly spaced, whatever its time column says.
        threads: Each call shares a large network among up to this many threads, and at most four.

    Attributes:
        task: `"classifier"`, `"multi-label"`, `"autoencoder"` or `"baseline"`, or `None` for a model without labels.
        labels: One for each of a diagnosis's logits.
        healthy: The labels that need no alarm.
        critical: The labels that raise an alarm on one confident window.
        rate: Samples in a second, or `None` for a model that takes tensors.
        window: Samples of each channel in a window, or `None` for a model that takes tensors.
        channels: Channels in a window.
        stages: The shape of each stage of the front end.
        inputs: The shape of each of the network's inputs, in the order that `forward` takes them.
        outputs: The shape of each of the network's outputs.
        channel: The channels that it was learnt on, such as `"2"` or `"x,y,z"`, which it reads by default, or `None`.
        isa: The kernel set in use.
        remarks: What int8 weights cost on `recordings` or `examples`, in sentences.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        spec: StrPath | None = None,
        shapes: Mapping[str, Sequence[int]] | None = None,
        values: Mapping[str, float] | None = None,
        weights: Literal["f32", "f16", "int8"] = "f32",
        recordings: Recordings | None = None,
        examples: Sequence[ArrayLike] | ArrayLike | None = None,
        channel: Channel = None,
        rate: float | None = None,
        ignore_times: bool = False,
        threads: int = 1,
    ) -> None:
        if (recordings is not None) + (examples is not None) > (weights == "int8"):
            raise Error('only weights="int8" takes `recordings` or `examples`, and only one of the two')
        data = _native.read_file(path)
        description = None if spec is None else _native.read_file(spec).decode()
        source = (path, description, list((shapes or {}).items()), list((values or {}).items()))
        try:
            ranges = None if examples is None else _int8.of_examples(data, source, examples)
            if recordings is not None:
                ranges = _int8.of_recordings(data, source, recordings, file_options(channel, rate, ignore_times))
            self._adopt(_native.Plan(data, threads=threads, weights=weights, ranges=ranges, source=source), threads)
            self.remarks += [] if ranges is None else ranges.remarks()
        except Error as cause:
            raise Error(f"{path}: {cause}") from None

    @classmethod
    def from_bytes(cls, data: bytes, threads: int = 1) -> Self:
        """Opens a plan, or a self-describing safetensors or ONNX file, that is already in memory."""
        model = cls.__new__(cls)
        model._adopt(_native.Plan(data, threads=threads), threads)
        return model

    def _adopt(self, plan: _native.Plan, threads: int) -> None:
        self._plan, self._threads = plan, threads
        self.labels, self.healthy, self.critical = plan.labels()
        self._labels = tuple(self.labels)
        framing = plan.window()
        self.rate = framing[0] if framing else None
        self.window = framing[1] if framing else None
        stages, inputs, outputs = ({name: tuple(shape) for name, shape in group} for group in plan.shapes())
        self.stages: dict[str, Shape] = stages
        self.inputs: dict[str, Shape] = inputs
        self.outputs: dict[str, Shape] = outputs
        self.channel, self.channels, self.task = plan.channel(), plan.channels(), plan.task()
        self._default_channels = default_channels(plan)
        self.isa = plan.isa()
        self.remarks = list[str]()

    def run(
        self,
        samples: ArrayLike | StrPath,
        rate: float | None = None,
        *,
        channel: Channel = None,
        stride: float | None = None,
        indicators: bool = False,
        mains: Literal[50, 60] | None = None,
        ignore_times: bool = False,
    ) -> list[Diagnosis]:
        """Diagnoses each window of a signal, as `corehum run` does.

        Args:
            samples: An array or the path of a recording. 8, 16 and 32-bit integer arrays are PCM, and are scaled to ±1.
            rate: The rate in hertz of an array, or of a file that states none.
            channel: A number, counted from 1, a column's name, or a list of those. The default is the model's own.
            stride: Seconds from one window to the next. The default is one window.
            indicators: Whether to measure each window's level and harmonics too.
            mains: The grid's frequency, which turns `indicators` on. By default the stronger hum decides.
            ignore_times: Whether to take a table's rows as evenly spaced, whatever its time column says.
        """
        signal = native_signal(samples, file_options(channel, rate, ignore_times), self._default_channels)
        rows, notes = self._plan.diagnose(signal, stride, indicators or bool(mains), mains)
        warn_of(notes, samples)
        return [diagnosis_of(row, self._labels) for row in rows]

    def features(
        self,
        samples: ArrayLike | StrPath,
        rate: float | None = None,
        *,
        channel: Channel = None,
        stride: float | None = None,
        stages: Sequence[str] | None = None,
        ignore_times: bool = False,
    ) -> dict[str, Floats]:
        """Returns the network's inputs, or other `stages`, for the windows of `run`, with the window axis first."""
        names = list(self.inputs if stages is None else stages)
        signal = native_signal(samples, file_options(channel, rate, ignore_times), self._default_channels)
        arrays, notes = self._plan.features(signal, stride, names)
        warn_of(notes, samples)
        return dict(zip(names, arrays, strict=True))

    def forward(self, *arrays: ArrayLike, output: str | None = None) -> Floats:
        """Runs the network on one array for each of its `inputs`. The result has a batch axis if they do.

        The result is the `output` of that name. By default it is `logits`, or else the first of `outputs`.
        """
        if output is None:
            output = "logits" if "logits" in self.outputs else next(iter(self.outputs), "logits")
        return self._plan.forward([floats(array) for array in arrays], [output])[0]

    def verify(self) -> list[Comparison]:
        """Replays the model's own test input on this CPU, as `corehum verify` does, and compares each stage."""
        stages = self._plan.self_check()
        if stages is None:
            raise Error("the model carries no test input")
        return [Comparison(*stage) for stage in stages]

    def save(self, path: StrPath) -> None:
        """Writes the plan, which is the file that the device runs. It replaces no file but another plan."""
        if Path(path).suffix == ".safetensors":
            raise Error(f"{path}: a plan is not a safetensors file, and cannot give its weights back; name it .plan")
        write_model(path, self._plan.to_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_bytes, (self._plan.to_bytes(), self._threads)

    def __repr__(self) -> str:
        return f"Model(labels={self.labels}, rate={self.rate}, inputs={self.inputs})"
