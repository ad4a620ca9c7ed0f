"""Why an export stops."""

from corehum._native import Error


class ExportError(Error):
    """A module could not be exported, or the compiled model does not compute what PyTorch does."""


class Unsupported(Exception):
    """An operator, option or result that no layer computes. The converter adds where it is."""
