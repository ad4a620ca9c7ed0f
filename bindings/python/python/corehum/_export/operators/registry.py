"""Which function converts which operator."""

from collections.abc import Callable
from typing import Any, TypeVar

from corehum._export.errors import Unsupported
from corehum._export.graph import Value

Handler = TypeVar("Handler", bound=Callable[..., Any])

HANDLERS: dict[str, Callable[..., Any]] = {}


def converts(*names: str) -> Callable[[Handler], Handler]:
    """Registers a handler for ATen operators, as `name` or `name.overload`. It serves their in-place forms too."""

    def register(handler: Handler) -> Handler:
        HANDLERS.update(dict.fromkeys(names, handler))
        return handler

    return register


def require(holds: object, option: str) -> None:
    if not holds:
        raise Unsupported(option)


def require_fixed(*parameters: object) -> None:
    require(not any(isinstance(parameter, Value) for parameter in parameters), "parameters that depend on the input")


def compact(option: list[int]) -> int | list[int]:
    """One number serves for all axes and sides."""
    return option[0] if len(set(option)) == 1 else list(option)
