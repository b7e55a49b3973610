"""Draw the manual's heatmaps. The tutorial's comes from the run whose output that page quotes."""

from pathlib import Path

import mali_gemm_lab as lab

HERE = Path(__file__).parent
IMAGES = HERE.parent / "images"

if __name__ == "__main__":
    frame = lab.results(HERE / "tutorial_sweep.csv")
    lab.plots.heatmap(frame, x="n0", y="m0").figure.savefig(IMAGES / "heatmap.png", dpi=100)

    configs = lab.space("reshaped_only_rhs", m0=range(1, 9), n0=[2, 4, 8, 16], k0=4)
    problem = lab.Problem(196, 384, 64)
    configs += [lab.decide(problem, target="g610").config]
    stats = lab.compile_stats(problem, configs, target="g610", recorded=True)
    ax = lab.plots.heatmap(stats, x="n0", y="m0", value="registers")
    ax.figure.savefig(IMAGES / "registers.png", dpi=100)
