"""A model's time, by layer and in all, with ACL's choices and with the best."""

import pandas as pd

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.regrets import regret
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.families import all_families

FIGURES = ("heuristic", "best_acl", "best")
ENOUGH_OF_THE_SAVING = 0.8
LEAST_OF_THE_TIME = 0.01


def layer_gains(
    frame: pd.DataFrame, target: str | None = None, *, release: str | None = None
) -> pd.DataFrame:
    """`regret`, with ties counted as no gain, and each row's part in the model.

    Where a best ties with ACL's choice, it is that choice. `heuristic_total_us`,
    `best_acl_total_us` and `best_total_us` are times `count`, and are empty where the choice has
    no time. `share` is the row's part of the model's time. `worth` marks the fewest rows that
    give 80 % of all `saved_us`, less any that saves under 1 % of the model's time.
    """
    frame = results_frame(frame)
    layers = within_acl = regret(frame, target, release=release)
    if (layers["best_acl_config"] != layers["best_config"]).any():
        # The best within ACL has a spread of its own, so a tie of its own.
        acl = frame["family"].isin([name for name, f in all_families().items() if f.in_acl])
        masked = frame.assign(status=frame["status"].where(acl, "refused"))
        within_acl = regret(masked, target, release=release)
    for best, tie, fallback in (
        ("best_acl", within_acl["tie"], "heuristic"),
        ("best", layers["tie"], "best_acl"),
    ):
        for part in ("config", "us"):
            layers[f"{best}_{part}"] = layers[f"{best}_{part}"].mask(
                tie, layers[f"{fallback}_{part}"]
            )
    layers["tie"] = layers["best_config"] == layers["heuristic_config"]
    layers["speedup"] = layers["heuristic_us"] / layers["best_us"]
    calls = layers["count"].where(layers["heuristic_us"].notna())
    for figure in FIGURES:
        layers[f"{figure}_total_us"] = layers[f"{figure}_us"] * calls
    saved = layers["heuristic_total_us"] - layers["best_total_us"]
    model = layers.groupby(list(SETUP_COLUMNS)).ngroup()
    model_us = layers["heuristic_total_us"].groupby(model).transform("sum")
    before = saved.sort_values(ascending=False, kind="stable").groupby(model).cumsum() - saved
    needed = before.sort_index() < ENOUGH_OF_THE_SAVING * saved.groupby(model).transform("sum")
    return layers.assign(
        saved_us=saved,
        share=layers["heuristic_total_us"] / model_us,
        worth=needed & (saved >= LEAST_OF_THE_TIME * model_us),
    )


def model_totals(layers: pd.DataFrame) -> pd.DataFrame:
    """A row for each device, driver and protocol of what `layer_gains` returned.

    The times cover the `timed_layers` of all `layers`, repeats included: those for which ACL's
    choice has a time.
    """
    if "best_total_us" not in layers:
        raise ValueError("this frame has no totals by layer: give model_totals(layer_gains(frame))")
    parts = layers[[*SETUP_COLUMNS, "target", "release"]].assign(
        layers=layers["count"],
        timed_layers=layers["count"].where(layers["heuristic_us"].notna(), 0),
        **{f"{figure}_us": layers[f"{figure}_total_us"] for figure in FIGURES},
    )
    totals = parts.groupby([*SETUP_COLUMNS, "target", "release"], sort=False).sum(min_count=1)
    return totals.reset_index().assign(
        acl_speedup=lambda t: t["heuristic_us"] / t["best_acl_us"],
        speedup=lambda t: t["heuristic_us"] / t["best_us"],
    )
