"""Writing a plan or a model, but never over a file of another kind."""

from pathlib import Path

from corehum import _native
from corehum._native import Error
from corehum._types import StrPath

# A safetensors file starts with its header's length in eight bytes, and then that header's brace.
_START = 9


def write_model(path: StrPath, data: bytes) -> None:
    """A plan replaces only a plan, and a safetensors file only another.

    That protects every input, under any name or link. A list of them could not, since a model outlives the call that
    read them.
    """
    file, kind = Path(path), _kind(data)
    if file.is_file():
        with file.open("rb") as old:
            start = old.read(_START)
        # A damaged file is known by its name.
        if start and (_kind(start) or file.resolve().suffix[1:]) != kind:
            raise Error(f"{path} exists and is not a {kind} file, so it is not replaced; choose another output")
    _native.write_atomically(path, data)


def _kind(data: bytes) -> str | None:
    if data.startswith(_native.PLAN_MAGIC):
        return "plan"
    return "safetensors" if data[4:_START] == b"\0\0\0\0{" else None
