"""A slice as an HTML table of buttons, each of which explains itself when it is pointed at."""

from collections.abc import Iterator, Mapping
from html import escape
from math import isnan
from typing import Any

from matplotlib.colors import to_hex

from mali_gemm_lab.core.wording import duration, number
from mali_gemm_lab.families.support.descriptions import in_words, parameter_words, value_in_words
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.plots.common.labels import caveat, product_label
from mali_gemm_lab.plots.heatmap.colour_scale import colour_scale, ink_on
from mali_gemm_lab.plots.heatmap.compiler_wording import figure_text, in_brief
from mali_gemm_lab.plots.heatmap.slice import Entry, Place, Slice
from mali_gemm_lab.plots.heatmap.wording import FIGURE_NAMES
from mali_gemm_lab.plots.html import text

_HEIGHT_PX, _LOWEST_ROW_PX, _HIGHEST_ROW_PX = 224, 22, 56
_REASON_CHARACTERS = 200
_SIDES = {"left": (-1, 0), "right": (1, 0), "bottom": (0, -1), "top": (0, 1)}
# A mark for the cells past each limit, and what it means.
_LIMITS = {
    "half": ("½", "needs over 32 registers, so half as many threads run"),
    "spills": ("S", "runs out of registers, and spills them to memory"),
}


class SliceHtml:
    """`value` is `gflops` or a compiler's figure. `selected` is the config that was clicked."""

    def __init__(
        self, cut: Slice, device: str, acl: TargetRelease, value: str, selected: Entry | None = None
    ) -> None:
        self._cut, self._device, self._acl = cut, device, acl
        self._value, self._selected = value, selected
        self._xs, self._ys = cut.axis(0), cut.axis(1)
        self._shown = cut.on_screen
        values = [found for entry in self._shown if (found := self._number(entry)) is not None]
        self._colours, self._norm = colour_scale(values, value, value in FIGURE_NAMES)
        self._unit = "GOPS" if cut.problem.quantized else "GFLOPS"

    def __str__(self) -> str:
        cut, acl = self._cut, self._acl
        what = FIGURE_NAMES.get(self._value) or f"Speed in {self._unit}"
        source = "from Mesa's compiler" if self._value in FIGURE_NAMES else f"on {self._device}"
        stand_ins = [entry.row["emulated"] for entry in self._shown if entry.row]
        warning = caveat(self._device, acl.target or "", acl.release, stand_ins)
        warning *= self._value not in FIGURE_NAMES  # it is about times, and a figure is none
        return "".join([
            text("div", f"{what} for {product_label(cut.problem)}, {source}", "mgl-map-title"),
            text("div", warning, "mgl-map-warning") if warning else "",
            f"<table>{''.join(self._rows())}</table>",
            f'<div class="mgl-map-key">{"".join(self._key())}</div>',
        ])  # fmt: skip

    def _rows(self) -> Iterator[str]:
        height = min(max(_HEIGHT_PX // len(self._ys), _LOWEST_ROW_PX), _HIGHEST_ROW_PX)
        for i, y in reversed(list(enumerate(self._ys))):
            yield f'<tr style="height:{height}px">'
            if i == len(self._ys) - 1:
                yield _axis_title(self._cut.y, f'class="mgl-up" rowspan="{len(self._ys)}"')
            yield text("th", value_in_words(y), "mgl-tick")
            yield from (self._cell(j, i) for j in range(len(self._xs)))
            yield "</tr>"
        corner = '<tr><th colspan="2"></th>'
        yield corner + "".join(text("th", value_in_words(x)) for x in self._xs) + "</tr>"
        yield corner + _axis_title(self._cut.x, f'colspan="{len(self._xs)}"') + "</tr>"

    def _cell(self, j: int, i: int) -> str:
        place = self._xs[j], self._ys[i]
        entries, limit = self._cut.shown(place), self._limit(place)
        edges = [
            f"mgl-{limit}-{side}"
            for side, (dj, di) in _SIDES.items()
            if limit and 0 <= j + dj < len(self._xs) and 0 <= i + di < len(self._ys)
            if self._limit((self._xs[j + dj], self._ys[i + di])) not in (None, limit, "spills")
        ]
        buttons = "".join(self._button(entry, len(entries) > 1) for entry in entries)
        return f'<td class="{" ".join(edges)}"><div>{buttons}</div></td>'

    def _limit(self, place: Place) -> str | None:
        """Which of `_LIMITS` a cell is past: "" for neither, and None if that is not known."""
        figures = next((e.figures for e in self._cut.shown(place) if e.figures), None)
        return _limit_of(figures) if figures else None

    def _number(self, entry: Entry) -> float | None:
        if self._value not in FIGURE_NAMES:
            return self._cut.gflops(entry)
        known = entry.figures and not isnan(entry.figures[self._value])
        return entry.figures[self._value] if entry.figures and known else None

    def _button(self, entry: Entry, shares: bool) -> str:
        value, status = self._number(entry), entry.row["status"] if entry.row else ""
        words, style = status.replace("_", " ") * (status != "ok"), ""
        if value is not None:
            colour = self._colours(self._norm(value))
            style = f"background:{to_hex(colour)};color:{ink_on(colour)}"
            words = figure_text(value)
            if self._value not in FIGURE_NAMES:
                words = number(value) + "*" * bool(entry.row and entry.row["emulated"])
                words += " ★" * (entry == self._cut.fastest)
        limit = _limit_of(entry.figures) if entry.figures else ""
        mark = text("sup", _LIMITS[limit][0]) if limit else ""
        label = "ACL" if entry.is_choice else "other" * shares
        kinds = {
            "mgl-choice": entry.is_choice,
            "mgl-selected": entry == self._selected,
            "mgl-failed": value is None and status not in ("", "ok"),
        }
        return (
            f'<button class="{" ".join(kind for kind, holds in kinds.items() if holds)}" '
            f'style="{style}" data-config="{escape(str(entry.config))}" '
            f'title="{escape(self._tooltip(entry))}">'
            f"{text('small', label) if label else ''}{text('span', words)}{mark}</button>"
        )

    def _tooltip(self, entry: Entry) -> str:
        lines = ["ACL's choice: " * entry.is_choice + in_words(entry.config)]
        if (gflops := self._cut.gflops(entry)) is not None:
            lines.append(f"{duration(entry.time_us)}, which is {number(gflops)} {self._unit}")
        elif entry.row:
            lines.append(f"{entry.row['status']}: {entry.row['reason'][:_REASON_CHARACTERS]}")
        else:
            lines.append("Not measured")
        lines += [in_brief(entry.figures)] if entry.figures else []
        return "\n".join([*lines, "Click for the details."])

    def _key(self) -> Iterator[str]:
        cut = self._cut
        if any(entry.is_choice for entry in self._shown):
            yield text("span", "ACL's choice", "mgl-key-choice")
        elif cut.choice:
            yield text("span", f"ACL's choice, {cut.choice.family}, has no place on these axes.")
        if any(len(cut.shown(place)) > 1 for place in cut.cells):
            yield text("span", "“other” is ACL's cell with the settings of the other cells.")
        if self._value not in FIGURE_NAMES:
            yield text("span", "★ fastest") * bool(cut.fastest)
            yield text(
                "span", f"Brighter is faster. {self._unit} are billions of operations a second."
            )
        passed = {_limit_of(entry.figures) for entry in self._shown if entry.figures}
        for limit, (mark, meaning) in _LIMITS.items():
            if limit in passed:
                yield text("span", f"{mark} {meaning}", f"mgl-key-{limit}")


def _limit_of(figures: Mapping[str, Any]) -> str:
    return "spills" if figures["spills"] else "half" if figures["occupancy"] < 1 else ""


def _axis_title(name: str, attributes: str) -> str:
    label, explanation = parameter_words(name)
    return f'<th {attributes} title="{escape(explanation)}">{text("span", label)}</th>'
