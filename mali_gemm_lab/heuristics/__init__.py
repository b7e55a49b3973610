"""What Arm Compute Library chooses for a product, and why. Nothing here opens a device."""

from mali_gemm_lab.heuristics.acl.ask import ask
from mali_gemm_lab.heuristics.acl.device_facts import device_facts, device_target
from mali_gemm_lab.heuristics.acl.releases import normalise_release
from mali_gemm_lab.heuristics.acl.targets import resolve_target, targets
from mali_gemm_lab.heuristics.decision import Decision
from mali_gemm_lab.heuristics.decision_map import DecisionMap
from mali_gemm_lab.heuristics.heuristic import Heuristic, decide, decide_many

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
