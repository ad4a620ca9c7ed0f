"""Converts a PyTorch network for each peer, at each precision.

Every converter has a function `convert(network, inputs, folder)`. `inputs` hold all the windows, which also set the
ranges of the int8 models.
"""

from __future__ import annotations

import importlib
import io
import traceback
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING
from unittest import mock

if TYPE_CHECKING:
    from torch import Tensor, nn

# OpenVINO and MNN start from the ONNX file.
CONVERTERS = ("to_onnx", "to_openvino", "to_mnn", "to_ncnn", "to_litert")


def pending(folder: Path) -> list[str]:
    """The converters that have not run for this case. Deleting one's log runs it again."""
    return [name for name in CONVERTERS if not (folder / f"{name}.log").exists()]


def for_peers(network: nn.Module, inputs: Sequence[Tensor], folder: Path) -> None:
    """A converter that fails leaves the cause in its log, and its peer then fails to load."""
    for name in pending(folder):
        converter, log = importlib.import_module(f"{__name__}.{name}"), io.StringIO()
        with (
            redirect_stdout(log),
            redirect_stderr(log),
            warnings.catch_warnings(action="ignore"),
            mock.patch("torch.nn.functional.channel_shuffle", _shuffle),
            # PyTorch's fused attention exports to no other format.
            mock.patch("torch.backends.mha._is_fastpath_enabled", False),
        ):
            try:
                converter.convert(network, inputs, folder)
            except Exception:
                traceback.print_exc()
        (folder / f"{name}.log").write_text(log.getvalue())


def _shuffle(x: Tensor, groups: int) -> Tensor:
    """The form of `channel_shuffle` that exports to ONNX, and that converters recognise."""
    batch, channels, height, width = map(int, x.shape)
    grouped = x.view(batch, groups, channels // groups, height, width)
    return grouped.transpose(1, 2).contiguous().view(batch, channels, height, width)
