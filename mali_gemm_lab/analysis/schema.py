"""The columns of the results frame, in order, with their types and what an empty cell means."""

from typing import NamedTuple, get_args

from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.core.result import Status


class Column(NamedTuple):
    dtype: str
    default: object = None
    required: bool = False


TEXT = Column("str", "")
FLOAT = Column("float64")
OPTIONAL_INT = Column("Int64")
OPTIONAL_FLAG = Column("boolean")
_REQUIRED_TEXT = Column("str", required=True)
_SIZE = Column("int64", required=True)
_FLAG = Column("bool", False)

BEFORE_PARAMETERS = {
    "device": _REQUIRED_TEXT,
    "driver": TEXT,
    "protocol": TEXT,
    "kernel_hash": TEXT,
    "m": _SIZE,
    "n": _SIZE,
    "k": _SIZE,
    "batch": Column("int64", 1),
    "dtype": Column("str", "f32"),
    "rhs_constant": Column("bool", True),
    "op": Column("str", "gemm"),
    "adj_lhs": _FLAG,
    "adj_rhs": _FLAG,
    "bias": _FLAG,
    "activation": TEXT,
    "conv_form": TEXT,
    "name": TEXT,
    "count": Column("int64", 1),
    "mac_share": FLOAT,
    "mac_share_of": TEXT,
    "model_layers": OPTIONAL_INT,
    "family": TEXT,
    "config": _REQUIRED_TEXT,
}
ACL_PARAMETERS = {
    "m0": OPTIONAL_INT,
    "n0": OPTIONAL_INT,
    "k0": OPTIONAL_INT,
    "h0": OPTIONAL_INT,
    "rhs_interleave": OPTIONAL_FLAG,
    "rhs_transpose": OPTIONAL_FLAG,
    "rhs_image": OPTIONAL_FLAG,
    "v0": OPTIONAL_INT,
    "lhs_interleave": OPTIONAL_FLAG,
    "lhs_transpose": OPTIONAL_FLAG,
    "mixed_precision": OPTIONAL_FLAG,
    "dot8": OPTIONAL_FLAG,
    "kernel": TEXT,
    "lws": TEXT,
}
AFTER_PARAMETERS = {
    "target": TEXT,
    "release": TEXT,
    "acl_choice": _FLAG,
    "status": _REQUIRED_TEXT,
    "reason": TEXT,
    "time_us": FLOAT,
    "time_p20_us": FLOAT,
    "time_p80_us": FLOAT,
    "samples": OPTIONAL_INT,
    "stopped_by": TEXT,
    "speedups": TEXT,
    "gflops": FLOAT,
    "prepare_us": FLOAT,
    "build_s": FLOAT,
    "launches": TEXT,
    "emulated": TEXT,
    "measured_at": TEXT,
    "clock_mhz": FLOAT,
    "governor": TEXT,
    "temperature_c": FLOAT,
    "throttled": OPTIONAL_FLAG,
}

FIXED_COLUMNS = BEFORE_PARAMETERS | AFTER_PARAMETERS
REQUIRED_COLUMNS = tuple(name for name, column in FIXED_COLUMNS.items() if column.required)
STATUSES: tuple[str, ...] = get_args(Status)
# Rows that differ in these were not measured alike, and are never compared.
SETUP_COLUMNS = ("device", "driver", "protocol")
POINT_COLUMNS = (*PROBLEM_FIELDS, "config")
MODEL_COLUMNS = ("mac_share", "mac_share_of", "model_layers")
# A table of planned points tells a picture what a sweep will measure. It is never joined to the
# results. A problem with no points has one row, whose `config` is empty.
PLANNED_COLUMNS = (
    *SETUP_COLUMNS, *POINT_COLUMNS, "name", "count", *MODEL_COLUMNS,
    "target", "release", "acl_choice",
)  # fmt: skip
