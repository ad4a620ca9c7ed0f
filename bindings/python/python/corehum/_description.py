"""Model descriptions as dictionaries."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import tomli_w

from corehum import _native
from corehum._native import Error
from corehum._types import StrPath

FrontEndSpec: TypeAlias = StrPath | Mapping[str, Any]


def architecture(name: str) -> dict[str, Any]:
    """Returns a copy of the bundled description `"lightdd"` or `"cwt-cnn"`, to read or to edit."""
    return tomllib.loads(_native.architecture(name))


def compile_front_end(spec: FrontEndSpec) -> tuple[_native.Plan, dict[str, Any]]:
    """Returns the plan and the `front_end` table of a dictionary, TOML text, a TOML file or a bundled description."""
    try:
        text = _text_of(spec)
        table = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as cause:
        raise Error(f"the front end is not TOML in UTF-8: {cause}") from None
    if "front_end" in table and not isinstance(spec, Mapping):
        return _native.Plan.front_end(text), table["front_end"]
    table = table.get("front_end", table)
    try:
        return _native.Plan.front_end(to_text({"front_end": table})), table
    except Error as cause:
        raise Error(without_line(cause)) from None


def _text_of(spec: FrontEndSpec) -> str:
    if isinstance(spec, Mapping):
        return to_text(spec)
    if isinstance(spec, str) and "=" in spec and not spec.endswith(".toml"):
        return spec
    if isinstance(spec, os.PathLike) or Path(spec).suffix:
        return Path(spec).read_text(encoding="utf-8-sig")
    return _native.architecture(spec)


def without_line(error: Error) -> str:
    """The message, for a description that was written here and whose lines the user has never seen."""
    return re.sub(r"^line \d+: ", "", str(error))


def to_text(description: Mapping[str, Any]) -> str:
    return tomli_w.dumps(_plain(description))


def _plain(value: Any) -> Any:
    """TOML has no arrays of NumPy's and no `None`, which here means that a key keeps its default."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, (list, tuple, range)):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value
