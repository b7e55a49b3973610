"""Targets: what users may call them, and how ACL reads a device's name."""

from __future__ import annotations

import re
from typing import Any

from mali_gemm_lab.core.device import names_a_mali
from mali_gemm_lab.heuristics.acl.builtin_rules import read_data
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASES, normalise_release

# Drivers write "Mali-G715-Immortalis"; people also write "Mali G610" and "Immortalis-G715".
_MODEL = re.compile(
    r"(?:mali-(?:immortalis-)?|(?:mali|immortalis)[ _-]?(?=[gt]\d))([a-z0-9]+)"
    r"(-(?:pro|premium|ultra))?",
    re.IGNORECASE,
)
# GPUs that no release has a target for, or whose target has another name.
_OTHER_MODELS = ("g625", "g725", "g925", "g1-pro", "g1-premium", "g1-ultra", "lodx")
_ARCHITECTURE_SPELLINGS = ("fifthgen", "5th gen")


def targets(release: str | float = DEFAULT_RELEASE) -> tuple[str, ...]:
    """List the targets of a release: the GPUs that its rules tell apart, such as "g76"."""
    return tuple(_naming(normalise_release(release))["architecture"])


def architecture(target: str, release: str) -> str:
    return _naming(release)["architecture"][target]


def resolve_target(text: str, release: str | float = DEFAULT_RELEASE) -> str:
    """Find the target that a release of ACL uses for a GPU.

    Args:
        text: A target ("g76") or a Mali's device name ("Mali-G610 r0p0"), in any letter case. A
            target that the release lacks is read as a device name: "g610" is "valhall" in 21.02.
        release: The release of ACL.

    Raises:
        ValueError: `text` is neither a target nor the name of a Mali.
    """
    release = normalise_release(release)
    name = text.strip().lower() if isinstance(text, str) else ""
    if name in _naming(release)["architecture"]:
        return name
    if name in _ARCHITECTURE_SPELLINGS:
        # Not a device's name. A release that predates the architecture takes it for its newest.
        return "fifthgen" if "fifthgen" in targets(release) else "valhall"
    device_name = as_device_name(text) if name else None
    if device_name is None:
        raise ValueError(
            f"unknown target {text!r}: use a device name such as 'Mali-G610 r0p0', "
            f"or one of {', '.join(targets(release))}"
        )
    return parse_device_name(device_name, release)


def as_device_name(text: str) -> str | None:
    """`text` as a driver would spell it, or None if it names no Mali."""
    word = text.strip().lower()
    if word in _OTHER_MODELS or any(word in targets(release) for release in RELEASES):
        text = f"Mali-{word}"
    spelt, found = _MODEL.subn(
        lambda match: f"Mali-{match[1].upper()}{(match[2] or '').title()}", text, count=1
    )
    return spelt if found else None


def model_name(text: str) -> str | None:
    """The model that a target's or device's name stands for: "G610" for "Mali-G610 r0p0"."""
    match = _MODEL.search(as_device_name(text) or "")
    return match[1] if match else None


def gpu_name(target: str) -> str:
    """How a person is told of a target: "Mali-G610", or "Valhall Mali" for a whole architecture."""
    if target == "fifthgen":
        return "5th Gen Mali"
    numbered = any(character.isdigit() for character in target) and target[0] in "gt"
    return f"Mali-{target.upper()}" if numbered else f"{target.title()} Mali"


def parse_device_name(device_name: str, release: str) -> str:
    """The target that ACL derives from CL_DEVICE_NAME, letter for letter."""
    naming = _naming(release)
    if "words" in naming:
        return _whole_word(device_name, naming)
    _, marker, model = device_name.partition(naming["marker"])
    if not marker:
        return naming["no_marker"]
    if model.startswith("G") or "X" in model:
        series = naming["g_series"]
    elif model.startswith("T"):
        series = naming["t_series"]
    else:
        return naming["other_series"]
    return next((n.lower() for n in series["search_order"] if n in model), series["otherwise"])


def _whole_word(device_name: str, naming: dict[str, Any]) -> str:
    for marker in naming["markers"]:
        if found := re.search(rf"{marker}(([A-Za-z]+[0-9]*)[\w-]*)", device_name, re.ASCII):
            full, base = found.groups()
            series = naming["t_series" if base.startswith("T") else "g_series"]
            return naming["words"].get(full) or naming["words"].get(base) or series["otherwise"]
    return naming["g_series"]["otherwise"]


def _naming(release: str) -> dict[str, Any]:
    return read_data(f"{release}-targets")


def is_that_mali(device_name: str, target: str, release: str) -> bool:
    """Whether times of this device are times of `target`. An older driver calls the G610 LODX."""
    names = (device_name, device_name.replace("LODX", "G610"))
    return names_a_mali(device_name) and any(parse_device_name(n, release) == target for n in names)
