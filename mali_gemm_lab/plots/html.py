"""HTML for the report and the views. Text is always escaped, unless its argument is `html`."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Literal

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Kind = Literal["heading", "hint", "text", "result", "note", "error"]

_DPI = 130
_STYLE = """
body { max-width: 64rem; margin: 2rem auto; padding: 0 1rem; background: white; color: #1a1a1a;
       font: 16px/1.5 system-ui, sans-serif; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #1a1a1a }
img { max-width: 100%; break-inside: avoid }
table { display: block; overflow-x: auto; border-collapse: collapse; font-size: 14px }
th, td { padding: 3px 16px 3px 0; border-bottom: 1px solid #ccc; text-align: left;
         vertical-align: top }
td { min-width: min-content; overflow-wrap: normal }
summary { cursor: pointer }
.maps { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr));
        gap: 0 1rem }
.gain, .warning { padding: .7rem 1rem; border-left: 6px solid #0072B2; background: #eef5fa }
.gain { font-size: 1.15rem; white-space: pre-line }
.warning { border-color: #D55E00; background: #FFE1A8; font-weight: 700 }
"""


def document(title: str, html: Iterable[str]) -> str:
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    return "\n".join([
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"{text('title', title)}\n<style>{_STYLE}</style>\n</head>\n<body>",
        text("h1", title), *html, "</body>\n</html>\n",
    ])  # fmt: skip


def text(tag: str, words: object, kind: str = "") -> str:
    attribute = f' class="{kind}"' if kind else ""
    return f"<{tag}{attribute}>{escape(str(words))}</{tag}>"


def paragraph(words: str, kind: Kind = "hint") -> str:
    """Text in a view, styled by the widgets' style sheet. No words give no element."""
    return text("div", words, f"mgl-{kind}") if words else ""


def preformatted(words: str) -> str:
    return text("pre", words)


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> str:
    lines = [[text("th", cell) for cell in header]] if header else []
    lines += [[text("td", cell) for cell in row] for row in rows]
    return "<table>\n" + "".join(f"<tr>{''.join(line)}</tr>\n" for line in lines) + "</table>"


def folded(summary: str, html: str) -> str:
    return f"<details>{text('summary', summary)}{html}</details>"


def image(png: bytes, alt: str, width_px: float) -> str:
    data = base64.b64encode(png).decode()
    return f'<img width="{width_px:.0f}" alt="{escape(alt)}" src="data:image/png;base64,{data}">'


def picture(size: tuple[float, float], draw: Callable[[Axes], object]) -> str:
    """`size` is in inches. The plot's title is the picture's alternative text."""
    png = io.BytesIO()
    with style.context(["default", {"text.parse_math": False}]):
        figure = Figure(size, _DPI, layout="constrained")
        draw(ax := figure.subplots())
        figure.savefig(png, format="png", metadata={"Software": None})
    return image(png.getvalue(), " ".join(ax.get_title().split()), size[0] * 100)
