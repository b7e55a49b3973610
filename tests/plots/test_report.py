import re
from html.parser import HTMLParser

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.cli import main

PROBLEM = lab.Problem(196, 384, 64)
NAME = '<script>alert("$x^$")</script>'


def rows(device="Mali-G610 r0p0", rival_us=50.0):
    choice = str(lab.decide(PROBLEM, "g610").config)
    shared = {"device": device, "m": 196, "n": 384, "k": 64, "status": "ok", "count": 3}
    return results_frame(
        shared | {"name": NAME, "config": config, "time_us": us}
        | {"time_p20_us": us - 2, "time_p80_us": us + 2}
        for config, us in ((choice, 100.0), ("native(m0=2,n0=2,k0=2)", rival_us))
    )  # fmt: skip


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_command_writes_a_self_contained_page_in_which_names_stay_text(tmp_path):
    sweep, out = tmp_path / "sweep.csv", tmp_path / "report.html"
    lab.formats.write_results(rows(), sweep)
    assert main(["report", str(sweep), "--target", "g610", "--out", str(out)]) == 0
    page = Page(out.read_text(encoding="utf-8"))
    assert "take 150 µs on Mali-G610 r0p0, against 300 µs" in page.text
    assert str(lab.gain(rows(), "g610")) in page.text
    assert NAME in page.text
    assert "script" not in page.tags
    assert [link[:15] for link in page.links] == ["data:image/png;"] * 2
    assert "NOT THE TIMES" not in page.text


def test_each_device_has_its_own_gain_and_warning(monkeypatch):
    monkeypatch.setattr("mali_gemm_lab.plots.html.picture", lambda *_: "")
    frame = pd.concat([rows("Mali-LODX r0p0"), rows("Mali-G52", 99.0), rows("A CPU", 25.0)])
    html = lab.plots.report_html(frame, "g610")
    own, other, cpu = re.findall("<section>(.*?)</section>", html, re.DOTALL)
    assert ["NOT THE TIMES OF A MALI-G610" in part for part in (own, other, cpu)] == [0, 1, 1]
    assert "(2.00x, between" in own
    assert "(1.00x)" in other
    assert "(4.00x, between" in cpu


@pytest.mark.parametrize(
    ("target", "why"), [(None, "name no Mali"), ("g71", "No gain can be stated")]
)
def test_no_gain_is_stated_without_a_timed_choice(target, why):
    text = Page(lab.plots.report_html(rows("A CPU"), target)).text
    assert why in text
    assert "x, between" not in text


@pytest.mark.parametrize(("out", "target"), [("sweep.csv", "g610"), ("old.html", "nonsense")])
def test_a_mistake_loses_no_file(tmp_path, out, target):
    lab.formats.write_results(rows(), tmp_path / "sweep.csv")
    (tmp_path / "old.html").write_text("old")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    options = ["--target", target, "--out", str(tmp_path / out)]
    assert main(["report", str(tmp_path / "sweep.csv"), *options]) == 2
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
