"""Run the Python that a view shows."""

import pandas as pd
from matplotlib import pyplot


def reproduced(view):
    names = {}
    exec(view.code, names)
    pyplot.close("all")
    return names["frame"]


def assert_reproduced(view):
    frame = view.wait()
    assert not view.error
    pd.testing.assert_frame_equal(reproduced(view), frame)
