import io

from matplotlib.figure import Figure

import mali_gemm_lab as lab


def test_a_lone_layers_name_is_no_formula():
    frame = lab.formats.recorded("exhaustive_cpu")
    frame = frame[(frame.m == 196) & (frame.n == 384)].assign(name="$x^$")
    ax = lab.plots.layer_times(frame, ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO(), format="png")
    assert ax.get_yticklabels()[0].get_text().startswith("$x^$")
