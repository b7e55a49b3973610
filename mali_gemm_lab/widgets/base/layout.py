"""How a view is laid out: a few controls beside the results, and the rest folded away."""

from collections.abc import Iterable, Iterator, Mapping

import ipywidgets

from mali_gemm_lab.plots.html import paragraph

SIDEBAR_PX = 320
Controls = Iterable[ipywidgets.Widget | str]  # a string among them is a heading


def labelled(description: str, tooltip: str) -> dict[str, object]:
    """Keywords that line a control up with the others in a sidebar, and explain it."""
    style = {"description_width": "136px"}
    return {
        "description": description,
        "tooltip": tooltip,
        "style": style,
        "layout": {"width": "auto"},
    }


def checkbox(description: str, tooltip: str, value: bool) -> ipywidgets.Checkbox:
    return ipywidgets.Checkbox(value, indent=False, **labelled(description, tooltip))


def button(description: str, tooltip: str, **keywords: object) -> ipywidgets.Button:
    layout = {"width": "auto", "flex": "none"}
    return ipywidgets.Button(description=description, tooltip=tooltip, layout=layout, **keywords)


def hint(text: str) -> ipywidgets.HTML:
    return ipywidgets.HTML(paragraph(text))


def show(widget: ipywidgets.Widget, visible: bool) -> None:
    widget.layout.display = None if visible else "none"


def beside(
    controls: Controls,
    folded: Mapping[str, Controls],
    results: Iterable[ipywidgets.Widget],
    downloads: ipywidgets.Widget,
) -> ipywidgets.Box:
    """`folded` has the sections that start closed. On a narrow page, the results go below."""
    sections = [ipywidgets.VBox(_widgets(section)) for section in folded.values()]
    more = [ipywidgets.Accordion(sections, titles=list(folded))] if folded else []
    width = {"flex": "none", "width": f"{SIDEBAR_PX}px"}
    sidebar = ipywidgets.VBox([*_widgets(controls), *more, downloads], layout=width)
    main = ipywidgets.VBox(list(results), layout={"flex": "1 1 480px", "min_width": "0"})
    return ipywidgets.Box([sidebar, main], layout={"flex_flow": "row wrap", "grid_gap": "14px"})


def descendants(widget: ipywidgets.Widget) -> Iterator[ipywidgets.Widget]:
    for child in getattr(widget, "children", ()):
        yield child
        yield from descendants(child)


def _widgets(controls: Controls) -> list[ipywidgets.Widget]:
    return [
        ipywidgets.HTML(paragraph(item, "heading")) if isinstance(item, str) else item
        for item in controls
    ]
