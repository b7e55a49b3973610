"""What a newcomer reads in every view."""

import html
import re

import ipywidgets
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.widgets.base.layout import descendants
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

JARGON = re.compile(
    r"\b(points|qasymm8\w*|r_mn|leaf|0x0x0|g\d\d\d?|1 shapes|lab\.\w+|\w+=['\"])(?![\w-])|\s--[a-z]"
)
# Text for programs, which is folded away or is to be copied.
CODE = re.compile(r"<pre>.*?</pre>|`.*?`", re.DOTALL)
VIEWS = {
    "explore": lambda: lab.widgets.explore(device="exhaustive_gpu"),
    "decisions": lambda: lab.widgets.decisions(versus={"target": "g52", "release": "21.02"}),
    "thresholds": lab.widgets.thresholds,
    "model": lambda: lab.widgets.model([lab.Problem(196, 384, 64)]),
    "inside": lab.widgets.inside,
    "race": lambda: lab.widgets.race(lab.Problem(196, 384, 64), "native()"),
    "precision": lab.widgets.precision,
    "compare": lab.widgets.compare,
    "tune": lambda: lab.widgets.tune([lab.Problem(196, 384, 64)]),
}


@pytest.mark.parametrize("name", VIEWS)
def test_controls_explain_themselves_and_sentences_are_plain(name, no_opencl, monkeypatch):
    monkeypatch.setattr(FigurePane, "show", lambda pane, figure: None)
    view = VIEWS[name]()
    view.wait()
    assert not view.error
    words = []
    for widget in descendants(view):
        if isinstance(widget, ipywidgets.HTML):
            words.append(html.unescape(re.sub("<.*?>", " ", CODE.sub("", widget.value))))
        elif getattr(widget, "description", ""):
            assert widget.tooltip, widget.description
            words += [widget.description, *getattr(widget, "_options_labels", ())]
    assert "Drawing…" not in " ".join(words)
    assert JARGON.findall(" ".join(words)) == []
