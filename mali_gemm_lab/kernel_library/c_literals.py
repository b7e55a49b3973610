"""Python values as C initialisers. Users' text stays text."""

from collections.abc import Iterable, Mapping

import numpy as np


class Code(str):
    """Text that is C already."""


def _character(byte: int) -> str:
    if byte == ord("\n"):
        return "\\n"
    # Two question marks could begin a trigraph.
    if chr(byte) in '"\\?':
        return f"\\{chr(byte)}"
    return chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}"


def literal(value: object) -> Code:
    if isinstance(value, Code):
        return value
    if isinstance(value, str):
        return Code(f'"{"".join(map(_character, value.encode()))}"')
    if isinstance(value, float | np.floating):
        return Code(repr(float(value)))
    if isinstance(value, Mapping):
        fields = (f".{name} = {literal(item)}" for name, item in value.items())
        return Code(f"{{{', '.join(fields)}}}")
    if isinstance(value, Iterable):
        return Code(f"{{{', '.join(map(literal, value))}}}")
    return Code(int(value))  # type: ignore[call-overload]


def array(declaration: str, items: Iterable[object]) -> str:
    """`declaration` is all that stands before the brackets. Each item gets a line."""
    return f"{declaration}[] = {{\n{''.join(f'    {literal(x)},{chr(10)}' for x in items)}}};\n"
