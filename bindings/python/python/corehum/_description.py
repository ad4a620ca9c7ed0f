"""Model descriptions as dictionaries."""

import os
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


def front_end_table(spec: FrontEndSpec) -> dict[str, Any]:
    """Finds the `front_end` table in a dictionary, TOML text, a TOML file or a bundled description."""
    try:
        if isinstance(spec, Mapping):
            table = spec
        elif isinstance(spec, str) and "=" in spec and not spec.endswith(".toml"):
            table = tomllib.loads(spec)
        elif isinstance(spec, os.PathLike) or Path(spec).suffix:
            table = tomllib.loads(Path(spec).read_text(encoding="utf-8-sig"))
        else:
            table = architecture(spec)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as cause:
        raise Error(f"the front end is not TOML in UTF-8: {cause}") from None
    return dict(table.get("front_end", table))


def to_text(description: Mapping[str, Any]) -> str:
    return tomli_w.dumps(_plain(description))


def _plain(value: Any) -> Any:
    """TOML has no arrays of NumPy's and no `None`, which here means that a key keeps its default."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, (list, tuple, range)):
        return [_plain(item) for item in value]
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value
