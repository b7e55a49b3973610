"""The Malis that Mesa can build for, and how each is described to the families."""

import re
from dataclasses import replace
from functools import cache

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.heuristics.acl.device_facts import assumed_facts
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE, resolve_target

# Values of PAN_GPU_ID. A number after the colon picks the model's largest variant.
GPU_IDS = {
    "g31": "7003", "g52": "7212", "g57": "9093", "g71": "6000", "g72": "6221", "g76": "7211",
    "g310": "ac04:4", "g610": "a867", "g720": "c800:4", "g725": "d800:4",
}  # fmt: skip
_MODEL = re.compile(r"(?:(?:arm )?mali[- ])?([a-z0-9]+)\b.*")


def mesa_target(text: str) -> str:
    """The target for "g610" or "Mali-G610 r0p0". Unlike ACL, this takes no G720 for a G72."""
    # An older driver calls the G610 LODX.
    model = _MODEL.fullmatch(str(text).strip().lower().replace("lodx", "g610"))
    if model is None or model[1] not in GPU_IDS:
        raise ValueError(f"Mesa's compiler has no target {text!r}: use one of {', '.join(GPU_IDS)}")
    return model[1]


@cache
def mock_device(target: str) -> DeviceInfo:
    """Mesa's device, but with images from buffers: ACL uses them, and they build all the same."""
    facts = assumed_facts(None, DEFAULT_RELEASE)
    return DeviceInfo(
        name=f"Mali-{target.upper()} (Panfrost)",
        extensions=frozenset(
            {"cl_khr_fp16", "cl_khr_integer_dot_product", "cl_khr_image2d_from_buffer"}
        ),
        compute_units=4,
        pitch_align=facts["pitch_align"],
        max_image_w=facts["max_image_w"],
        max_image_h=facts["max_image_h"],
    )


def as_on_a_board(config: Config, target: str) -> Config:
    """Mesa lacks Arm's dot8 builtins. Where ACL would call one, Khronos' form takes its place."""
    if getattr(config, "dot8", False) is not None:
        return config
    has_dot8 = assumed_facts(resolve_target(f"Mali-{target}"), DEFAULT_RELEASE)["dot8"]
    if has_dot8 or target in ("g720", "g725"):
        return replace(config, dot8=True)  # type: ignore[call-arg]
    return config
