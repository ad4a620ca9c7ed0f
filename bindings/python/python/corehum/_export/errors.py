"""Why an export stops."""

from corehum._native import Error


class ExportError(Error):
    """A module could not be exported, or the compiled model does not compute what PyTorch does."""


class Unsupported(Exception):
    """An operator, option or result that no layer computes. The converter adds where it is."""


def place(path: str, kind: str) -> str:
    """Names a module by its path and its class, or by its class alone if it is the outermost."""
    return f"layer `{path}` ({kind})" if path else f"`{kind}.forward`"
