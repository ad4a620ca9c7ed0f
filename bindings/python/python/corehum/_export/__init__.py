"""From a PyTorch module to a self-describing model file. PyTorch is imported only when one is exported."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import ArrayLike

from corehum import _native
from corehum._description import FrontEndSpec, without_line
from corehum._export.errors import ExportError
from corehum._files import write_model
from corehum._front_end import FrontEnd
from corehum._model import Model
from corehum._types import StrPath

if TYPE_CHECKING:
    from torch import nn

__all__ = ["ExportError", "export"]


def export(
    module: "nn.Module",
    path: StrPath,
    example_inputs: Any,
    labels: Iterable[str] | None = None,
    front_end: FrontEnd | FrontEndSpec | None = None,
    *,
    healthy: Iterable[str] | str | None = None,
    critical: Iterable[str] | str | None = None,
    task: Literal["classifier", "multi-label", "autoencoder"] | None = None,
    thresholds: Mapping[str, float] | None = None,
    inputs: Sequence[str] | None = None,
    example_samples: ArrayLike | None = None,
) -> Model:
    """Writes `module` as one safetensors file, once the compiled file has proved to compute what PyTorch does.

    Args:
        module: The network. It is exported in eval mode, and left as it was.
        path: The file to write. It is left alone if the export fails.
        example_inputs: A tensor, or a tuple with one for each argument of `forward`, each with a batch axis first.
        labels: One for each logit. The default is `"0"`, `"1"` and so on.
        front_end: From samples to the module's inputs, as `FrontEnd` takes it. Without one, the model takes tensors.
        healthy: The labels that need no alarm.
        critical: The labels that raise an alarm on one confident window.
        task: What the outputs mean. By default a final sigmoid makes the model multi-label, and an output that has
            the shape of the input makes it an autoencoder.
        thresholds: For a multi-label model, the probability above which a label holds, where that is not 0.5.
        inputs: The front end's stage for each argument, where their names and shapes do not settle it.
        example_samples: The windows from which your own code computed `example_inputs`. The front end must agree.

    Returns:
        The compiled model.

    Raises:
        ExportError: An operator or option is not supported, or a result differs. The message names the layer.
    """
    try:
        from corehum._export.model_file import build
    except ModuleNotFoundError as cause:
        cause.add_note("corehum.export needs PyTorch, which the package's `torch` extra installs")
        raise

    if isinstance(labels, (set, frozenset)):
        raise ExportError("a set has no order: pass the labels as a list, in the order of the logits")
    if isinstance(labels, Mapping):
        raise ExportError("pass the labels as a list, in the order of the logits, rather than as a dictionary")
    names = {"labels": _names(labels), "healthy": _names(healthy), "critical": _names(critical)}
    marks = {"task": task, **names, "thresholds": thresholds}
    try:
        features = front_end if front_end is None or isinstance(front_end, FrontEnd) else FrontEnd(front_end)
    except _native.Error as cause:
        raise ExportError(str(cause)) from None
    try:
        data = build(module, example_inputs, marks, features, inputs, example_samples)
        model = Model.from_bytes(data)
    except ExportError:
        raise
    except _native.Error as cause:
        raise ExportError(without_line(cause)) from None
    write_model(path, data)
    return model


def _names(labels: Iterable[str] | str | None) -> list[str] | None:
    if isinstance(labels, str):
        return [labels]
    return None if labels is None else [str(label) for label in labels]
