"""How a view is laid out: a sidebar of labelled controls beside the results."""

from collections.abc import Iterable

import ipywidgets

from mali_gemm_lab.plots.html import paragraph

SIDEBAR_PX = 360


def labelled(description: str) -> dict[str, object]:
    """Keywords that line a control up with the others in a sidebar."""
    style = {"description_width": "104px"}
    return {"description": description, "style": style, "layout": {"width": "auto"}}


def checkbox(description: str, value: bool) -> ipywidgets.Checkbox:
    return ipywidgets.Checkbox(value, **labelled(description))


def hint(text: str) -> ipywidgets.HTML:
    return ipywidgets.HTML(paragraph(text))


def beside(
    controls: Iterable[ipywidgets.Widget | str], results: Iterable[ipywidgets.Widget]
) -> ipywidgets.Box:
    """A string among the controls is a heading. On a narrow page, the results go below."""
    items = [
        ipywidgets.HTML(paragraph(item, "heading")) if isinstance(item, str) else item
        for item in controls
    ]
    sidebar = ipywidgets.VBox(items, layout={"flex": "none", "width": f"{SIDEBAR_PX}px"})
    main = ipywidgets.VBox(list(results), layout={"flex": "1 1 480px", "min_width": "0"})
    return ipywidgets.Box([sidebar, main], layout={"flex_flow": "row wrap", "grid_gap": "18px"})
