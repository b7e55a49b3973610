"""OpenCL C without the parts that cannot change what it does: comments and spacing."""

import re
from functools import lru_cache

_CONTINUATION = re.compile(r"\\\r?\n")
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_GAP = r"(?:\s|/\*.*?\*/|//[^\n]*)+"
_LITERAL_OR_GAP = re.compile(f"({_LITERAL})|{_GAP}", re.DOTALL | re.ASCII)
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


@lru_cache(maxsize=256)
def without_comments(source: str) -> str:
    """Each run of comments and white space becomes one space, or one line break if it has any."""
    # As in a compiler, lines are joined first: a backslash carries a // comment on to the next.
    return _LITERAL_OR_GAP.sub(_shortened, _CONTINUATION.sub("", source)).strip()


def _shortened(match: re.Match[str]) -> str:
    # A line break ends a directive such as #define, unless it is inside a comment.
    return match[1] or ("\n" if "\n" in _COMMENT.sub("", match[0]) else " ")
