"""A compiler's log, as a row's reason gives it."""

import re

_CHARACTERS = 2000
_TEMPORARY_FILE = re.compile(r"/\S+\.cl\b")


def tidy_log(log: str) -> str:
    return _TEMPORARY_FILE.sub("source", log)[:_CHARACTERS]
