"""How every sentence writes numbers, times and counts."""

from collections.abc import Sequence


def number(value: float) -> str:
    """Three significant digits, and every digit before the point."""
    if abs(value) >= 99.95:
        return f"{value:,.0f}"
    return f"{value:#.3g}" if value else "0"


def duration(us: float) -> str:
    return f"{number(us / 1000)} ms" if us >= 1000 else f"{number(us)} µs"


def wait_in_words(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


def factor(speedup: float) -> str:
    return f"{speedup:.2f}x"


def percent(fraction: float) -> str:
    """Only the whole is 100%, and only nothing is 0%."""
    if fraction <= 0 or fraction > 1 - 1e-9:
        return f"{fraction:.0%}"
    return "under 0.1%" if fraction < 0.0005 else f"{min(fraction, 0.999):.1%}"


def counted(count: int, one: str, several: str = "") -> str:
    """As in "1 shape" and "3 shapes", or "1 layer has" and "3 layers have"."""
    return f"{count:,} {one if count == 1 else several or f'{one}s'}"


def listed(words: Sequence[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
