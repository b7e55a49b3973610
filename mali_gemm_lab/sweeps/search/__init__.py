"""Which config to measure next. Nothing here needs a device, so recorded sweeps can replay it."""

from mali_gemm_lab.sweeps.search.prices import Prices
from mali_gemm_lab.sweeps.search.space import Space
from mali_gemm_lab.sweeps.search.strategy import Search

__all__ = ["Prices", "Search", "Space"]
