"""Layout and HTML for views. Every function escapes its text, unless the argument is `html`."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Literal

import ipywidgets

Kind = Literal["heading", "subject", "hint", "result", "note", "error"]
SIDEBAR_PX = 360


def labelled(description: str) -> dict[str, object]:
    """Keywords that line a control up with the others in a sidebar."""
    style = {"description_width": "104px"}
    return {"description": description, "style": style, "layout": {"width": "auto"}}


def paragraph(text: str, kind: Kind = "hint") -> str:
    return f'<div class="mgl-{kind}">{escape(text)}</div>' if text else ""


def preformatted(text: str) -> str:
    return f"<pre>{escape(text)}</pre>"


def folded(summary: str, html: str) -> str:
    return f"<details><summary>{escape(summary)}</summary>{html}</details>"


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    head = line(header, "th") if header else ""
    return f"<table>{head}{''.join(line(row, 'td') for row in rows)}</table>"


def beside(
    controls: Iterable[ipywidgets.Widget | str], results: Iterable[ipywidgets.Widget]
) -> ipywidgets.Box:
    """A sidebar, in which text is a heading, and the results: below it if the page is narrow."""
    items = [
        ipywidgets.HTML(paragraph(item, "heading")) if isinstance(item, str) else item
        for item in controls
    ]
    sidebar = ipywidgets.VBox(items, layout={"flex": "none", "width": f"{SIDEBAR_PX}px"})
    main = ipywidgets.VBox(list(results), layout={"flex": "1 1 480px", "min_width": "0"})
    return ipywidgets.Box([sidebar, main], layout={"flex_flow": "row wrap", "grid_gap": "18px"})
