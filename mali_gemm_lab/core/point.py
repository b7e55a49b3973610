"""A point is one config on one problem: the unit that is measured, stored and drawn."""

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem

Point = tuple[Problem, Config]
