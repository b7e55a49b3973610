"""The progress bar of sweeps, builds and the compiler's installation."""

import sys
from typing import Any

from tqdm import tqdm

_QUIET_S = 2
_LOG_INTERVAL_S = 15


def progress_bar(total: float, *, only_if_slow: bool = False, **style: Any) -> tqdm:
    """A log file gets a line now and then, not ten a second."""
    live = sys.stderr.isatty() or "ipykernel" in sys.modules
    interval_s = 0.2 if live else _LOG_INTERVAL_S
    if only_if_slow:
        style |= {"delay": max(_QUIET_S, interval_s), "leave": not live}
    # Left to itself, tqdm learns from a run of cached builds to skip the slow ones that follow.
    style.setdefault("miniters", 0)
    return tqdm(total=total, mininterval=interval_s, **style)


def tell(message: str) -> None:
    """Say what is going on, apart from a command's output."""
    print(message, file=sys.stderr, flush=True)
