"""Learn trees that choose a config, from a sweep."""

from mali_gemm_lab.analysis.learning.fitting import learn
from mali_gemm_lab.analysis.learning.learned import Learned

__all__ = ["Learned", "learn"]
