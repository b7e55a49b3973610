"""An MLGO file's tokens, cut as ACL cuts them."""

from __future__ import annotations

import re
from collections.abc import Collection
from decimal import Decimal

import numpy as np

from mali_gemm_lab.heuristics.mlgo.kinds import LARGEST_INT

# A space ends a number, but not a word.
_TOKEN = re.compile(
    r"(?P<bracket>[\[\]])|(?P<float>\d+\.\d*|\.\d+)|(?P<int>\d+)|(?P<word>[^\s,][^,\n\[\]]*)",
    re.ASCII,
)
_SPACES = " \t\r\f\v"
_LARGEST_FLOAT = float(np.finfo(np.float32).max)
_HINTS = {
    "\ufeff": "ACL refuses a byte-order mark: save the file as plain UTF-8",
    "#": "the format has no comments",
    "//": "the format has no comments",
    "\r": "end lines with LF or CRLF",
    "\xa0": "use plain spaces",
    "\ufffd": "save the file as plain UTF-8 text",
}


class Tokens:
    """`kind` and `text` are the next token's; at the end of the file both are empty."""

    def __init__(self, source: str, name: str) -> None:
        self._source, self._name = source, name
        self._matches = _TOKEN.finditer(source)
        self.kind, self.text, self.position = "", "", 0
        self._take()

    def _take(self) -> str:
        taken = self.text
        if match := next(self._matches, None):
            self.kind, self.text = match.lastgroup or "", match[0].rstrip(_SPACES)
            self.position = match.start()
        else:
            self.kind = self.text = ""
        return taken

    def refusal(self, cause: str, position: int | None = None) -> ValueError:
        line = self._source.count("\n", 0, self.position if position is None else position) + 1
        return ValueError(f"{self._name}, line {line}: {cause}. ACL would ignore the whole file")

    def unexpected(self, wanted: str) -> ValueError:
        found = repr(self.text[:60]) if self.kind else "the end of the file"
        hint = next((f" ({hint})" for mark, hint in _HINTS.items() if mark in self.text), "")
        return self.refusal(f"expected {wanted}, found {found}{hint}")

    def accept(self, word: str) -> bool:
        if found := self.text == word:
            self._take()
        return found

    def expect(self, *words: str) -> str:
        return self.one_of(words)

    def one_of(self, words: Collection[str]) -> str:
        if self.text not in words:
            raise self.unexpected(" or ".join(map(repr, words)))
        return self._take()

    def word(self, what: str) -> str:
        if self.kind != "word":
            raise self.unexpected(what)
        return self._take()

    def integer(self, what: str) -> int:
        if self.kind != "int":
            raise self.unexpected(f"{what}, in digits")
        digits = self._take().lstrip("0")[:11]  # eleven digits are past the limit already
        return min(int(digits or "0"), LARGEST_INT)

    def threshold(self) -> float:
        if self.kind != "float":
            raise self.unexpected("a threshold such as 8.0, with a dot and no sign or exponent")
        return _float32(self._take())


def _float32(text: str) -> float:
    """The nearest float32. Rounding the nearest double would err just beside a tie."""
    double = min(float(text), _LARGEST_FLOAT)
    single = float(np.float32(double))
    other = 2 * double - single
    if other != single and float(np.float32(other)) == other and Decimal(text) != Decimal(double):
        return max(single, other) if Decimal(text) > Decimal(double) else min(single, other)
    return single
