"""What Arm Compute Library chooses for a product, and why. Nothing here opens a device."""

from mali_gemm_lab.heuristics.decision import Decision
from mali_gemm_lab.heuristics.heuristic import Heuristic, decide, decide_many
from mali_gemm_lab.heuristics.inputs import device_facts, device_target
from mali_gemm_lab.heuristics.maps import DecisionMap
from mali_gemm_lab.heuristics.names import normalise_release, resolve_target, targets
from mali_gemm_lab.heuristics.questions import ask

__all__ = [
    "Decision",
    "DecisionMap",
    "Heuristic",
    "ask",
    "decide",
    "decide_many",
    "device_facts",
    "device_target",
    "normalise_release",
    "resolve_target",
    "targets",
]
