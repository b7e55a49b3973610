"""Every timed rival of a frame, judged against the choice for its problem."""

import pandas as pd

from mali_gemm_lab.analysis.choices import MatchedChoices
from mali_gemm_lab.analysis.frame import of_acls_families
from mali_gemm_lab.analysis.verdicts import leaders, timed_rows, verdicts
from mali_gemm_lab.core.verdict import SAME, SLOWER

NOT_SEARCHED, NOT_MEASURED = "not_searched", "not_measured"
_TEXTS = ["config", "emulated"]


class Contest:
    """`judged` has the `verdicts` of the rivals. Each method gives a row for every case."""

    def __init__(self, matched: MatchedChoices) -> None:
        self.rows, self.cases, self.choices = matched
        self.timed = timed_rows(self.rows)
        bases = self.choices["row"].to_numpy()[self.cases.loc[self.timed.index].to_numpy(int)]
        base_of = pd.Series(bases, self.timed.index)
        rival = base_of.isin(self.timed.index) & (base_of != base_of.index)
        self.judged = verdicts(self.timed, base_of[rival])
        self.in_acl = of_acls_families(self.timed)

    def figures(self, places: pd.Index) -> pd.DataFrame:
        """The config, time and verdict of these rows, of which each case has one at most."""
        table = self.timed.loc[places, [*_TEXTS, "time_us"]].join(self.judged)
        table = table.set_index(self.cases.loc[places]).reindex(self.choices.index)
        return table.assign(**{name: _text(table[name]) for name in [*_TEXTS, "verdict"]})

    def chosen(self) -> pd.DataFrame:
        return self.figures(self.timed.index.intersection(self.choices["row"]))

    def fastest(self, within_acl: bool = False) -> pd.DataFrame:
        """By the times alone. Among equals the choice wins, so no change is advised for nothing."""
        rows = self.timed[self.in_acl] if within_acl else self.timed
        ranked = rows[["time_us"]].assign(
            case=self.cases.loc[rows.index], other=~rows.index.isin(self.choices["row"])
        )
        return self.figures(ranked.sort_values(["time_us", "other"]).drop_duplicates("case").index)

    def strongest(self, within_acl: bool = False) -> pd.DataFrame:
        """The rival that clearly beats the choice by most or, if none does, that comes nearest."""
        judged = self.judged[self.in_acl.loc[self.judged.index]] if within_acl else self.judged
        return self.figures(leaders(judged).index)

    def outcomes(self) -> pd.Series:
        """What the search has shown, if one would take the best config found."""
        found = self.strongest()["verdict"].replace({SLOWER: SAME, "": NOT_SEARCHED})
        return found.where(self.choices["row"].isin(self.timed.index), NOT_MEASURED)


def _text(cells: pd.Series) -> pd.Series:
    return cells.where(cells.notna(), "").astype(str)
