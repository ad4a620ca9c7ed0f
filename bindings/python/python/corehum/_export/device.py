"""Running, on this computer's CPU, a module that was written for another device."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode


class OnCpu(TorchFunctionMode):
    """While this is entered, a request for a GPU is one for the CPU, and `view` takes any strides.

    Published code calls `.cuda()` inside `forward`, and calls `.view` on results, such as an LSTM's, that only some
    devices and batch sizes leave contiguous.
    """

    def __torch_function__(
        self,
        function: Callable[..., Any],
        _types: Any,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        kwargs = {key: _on_cpu(item) if key == "device" else item for key, item in (kwargs or {}).items()}
        if function is torch.Tensor.cuda:
            return args[0]
        if function is torch.Tensor.to:
            args = [_on_cpu(item) for item in args]
        if function is torch.Tensor.view and not torch.compiler.is_exporting():
            try:
                return function(*args, **kwargs)
            except RuntimeError:
                args = [args[0].contiguous(), *args[1:]]
        return function(*args, **kwargs)


def _on_cpu(argument: Any) -> Any:
    is_gpu = isinstance(argument, str | torch.device) and str(argument).startswith(("cuda", "mps", "xpu"))
    return "cpu" if is_gpu else argument
