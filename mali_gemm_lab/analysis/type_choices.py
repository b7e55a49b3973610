"""Which rows stand for their type when types are compared."""

import pandas as pd

from mali_gemm_lab.analysis.frame import of_acls_families
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Q4

_SHAPE = [name for name in PROBLEM_FIELDS if name != "dtype"]


def stands_for_its_type(frame: pd.DataFrame) -> pd.Series:
    """ACL's choices. A shape with 4-bit weights adds the fastest rows outside ACL's families, in
    q4 and in f32, so that like is compared with like."""
    in_acl = of_acls_families(frame)
    has_q4 = (frame["dtype"] == Q4).groupby([frame[name] for name in _SHAPE]).transform("any")
    own = frame[has_q4 & ~in_acl & frame["dtype"].isin(["f32", Q4])].sort_values("time_us")
    return frame["acl_choice"] | frame.index.isin(own.drop_duplicates([*PROBLEM_FIELDS]).index)
