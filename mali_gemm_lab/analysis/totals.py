"""A model's time, by layer and in all, with ACL's choices and with the best."""

import pandas as pd

from mali_gemm_lab.analysis.choices import MatchedChoices, match_choices
from mali_gemm_lab.analysis.frame import flops_of
from mali_gemm_lab.analysis.regrets import regret_of
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.problem import MacShare
from mali_gemm_lab.families import all_families

# How the columns of ACL's choice, the best within ACL's families and the best of all begin.
CONTENDERS = ("heuristic", "best_acl", "best")
ENOUGH_OF_THE_SAVING = 0.8
LEAST_OF_THE_TIME = 0.01
_ROUNDING = 1e-6


def layer_gains(
    frame: pd.DataFrame, target: str | None = None, *, release: str | None = None
) -> pd.DataFrame:
    """`regret`, with ties counted as no gain, and each row's part in the model.

    Where a best ties with ACL's choice, it is that choice. `heuristic_total_us`,
    `best_acl_total_us` and `best_total_us` are times `count`, and are empty where the choice has
    no time. `share` is the row's part of the model's time. `worth` marks the fewest rows that
    give 80 % of all `saved_us`, less any that saves under 1 % of the model's time.
    """
    return _gains_of(match_choices(frame, target, release=release))


def _gains_of(matched: MatchedChoices) -> pd.DataFrame:
    layers = within_acl = regret_of(matched)
    if (layers["best_acl_config"] != layers["best_config"]).any():
        # The best within ACL has its own spread, so it may tie where the overall best does not.
        frame = matched.rows
        acl = frame["family"].isin([name for name, f in all_families().items() if f.in_acl])
        within_acl = regret_of(matched._replace(rows=frame[acl]))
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
    for name in CONTENDERS:
        layers[f"{name}_total_us"] = layers[f"{name}_us"] * calls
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
        **{f"{name}_us": layers[f"{name}_total_us"] for name in CONTENDERS},
    )
    totals = parts.groupby([*SETUP_COLUMNS, "target", "release"], sort=False).sum(min_count=1)
    return totals.reset_index().assign(
        acl_speedup=lambda t: t["heuristic_us"] / t["best_acl_us"],
        speedup=lambda t: t["heuristic_us"] / t["best_us"],
    )


def covered_share(layers: pd.DataFrame) -> MacShare | None:
    """The part of the model's multiply-adds that `model_totals` covers, if the rows record it."""
    models = layers["mac_share_of"].unique()
    if len(models) != 1 or not models[0] or layers["mac_share"].sum() > 1 + _ROUNDING:
        return None  # plain shapes, or several models or types in one frame
    return MacShare(layers.loc[layers["heuristic_us"].notna(), "mac_share"].sum(), models[0])


def gains_on_one_device(
    frame: pd.DataFrame,
    target: str | None = None,
    release: str | None = None,
    planned: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """`layer_gains` for a picture, with GFLOPS, and a row for each `planned` problem too."""
    if planned is None and isinstance(frame, pd.DataFrame) and frame.empty:
        raise ValueError("the frame has no rows: check the filter, or run a sweep")
    layers = _gains_of(match_choices(frame, target, release=release, planned=planned))
    for name in SETUP_COLUMNS:
        if len(found := layers[name].unique()) > 1:
            raise ValueError(
                f"the frame has several {name}s and their times are never pooled: "
                f"plot one, as in frame[frame.{name} == {found[0]!r}]"
            )
    if not layers["target"].iloc[0]:
        raise ValueError("the frame names no target: pass one, such as target='g76'")
    layers["flops"] = flops_of(layers)
    for name in CONTENDERS:
        layers[f"{name}_gflops"] = layers["flops"] / layers[f"{name}_us"] / 1e3
    # The best within ACL may use an emulated feature that neither of the others uses.
    if "emulated" in frame:
        drawn = frame["config"].isin(layers["best_acl_config"]) & (frame["status"] == "ok")
        extra = ",".join(frame.loc[drawn, "emulated"].dropna().unique())
        layers["emulated"] = layers["emulated"] + f",{extra}"
    return layers
