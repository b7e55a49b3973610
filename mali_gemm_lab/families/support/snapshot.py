"""Pin a user's function to the values that it sees now, and describe it for a hash.

A notebook rebinds its variables whenever a cell runs, and gives each run another file name.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

# Enough for helpers that call helpers, without walking through a whole library.
_MAX_DEPTH = 14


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


def _parts(value: Any) -> list[Any] | None:
    """What decides the behaviour of a value, or None if its text says it."""
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, FunctionType):
        defaults = [value.__defaults__, value.__kwdefaults__]
        return [value.__code__, defaults, _enclosed(value), _globals_read(value)]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if hasattr(value, "__dict__") and not isinstance(value, type | ModuleType):
        return [vars(type(value)).get("__call__"), vars(value)]
    return None


def fingerprint(value: Any, within: tuple[int, ...] = ()) -> str:
    """The same text in any process for the same code and values, wherever they were typed."""
    if isinstance(value, ModuleType):
        return value.__name__
    parts = _parts(value)
    if parts is None:
        return re.sub(r" at 0x[0-9a-f]+", "", repr(value))
    if id(value) in within or len(within) > _MAX_DEPTH:
        return "..."
    return f"({','.join(fingerprint(part, (*within, id(value))) for part in parts)})"
