"""Pin a user's function to the values that it sees now.

A notebook rebinds its variables whenever a cell runs.
"""

from collections.abc import Iterator
from contextlib import suppress
from types import CellType, CodeType, FunctionType
from typing import Any


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _globals_read(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in _names(function.__code__) if name in scope}


def _enclosed(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            values[name] = cell.cell_contents
    return values


def pinned(function: Any, callers: tuple[FunctionType, ...] = ()) -> Any:
    """A copy that rebinding a variable, or redefining a helper beside it, does not change."""
    if not isinstance(function, FunctionType) or function in callers:
        return function
    if callers and function.__globals__ is not callers[0].__globals__:
        return function
    callers = (*callers, function)
    scope = {name: pinned(value, callers) for name, value in _globals_read(function).items()}
    enclosed = _enclosed(function)
    cells = tuple(
        CellType(pinned(enclosed[name], callers)) if name in enclosed else cell
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        )
    )
    scope["__name__"] = function.__module__
    copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
