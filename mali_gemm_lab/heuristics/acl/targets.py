"""Targets: what users may call them, and how ACL reads a device's name."""

from __future__ import annotations

import re
from typing import Any

from mali_gemm_lab.heuristics.acl.builtin_rules import read_data
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASES, normalise_release

_MODEL = re.compile(r"mali-([a-z0-9]+)", re.IGNORECASE)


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
    if name == "fifthgen":
        # Not a device's name. A release that predates the architecture takes it for its newest.
        return _naming(release)["g_series"]["otherwise"]
    device_name = as_device_name(text) if name else None
    if device_name is None:
        raise ValueError(
            f"unknown target {text!r}: use a device name such as 'Mali-G610 r0p0', "
            f"or one of {', '.join(targets(release))}"
        )
    return parse_device_name(device_name, release)


def as_device_name(text: str) -> str | None:
    """`text` as a driver would spell it, or None if it names no Mali."""
    if any(text.strip().lower() in targets(release) for release in RELEASES):
        text = f"Mali-{text.strip()}"
    spelt, found = _MODEL.subn(lambda match: f"Mali-{match[1].upper()}", text, count=1)
    return spelt if found else None


def model_name(text: str) -> str | None:
    """The model that a target's or device's name stands for: "G610" for "Mali-G610 r0p0"."""
    match = _MODEL.search(as_device_name(text) or "")
    return match[1] if match else None


def parse_device_name(device_name: str, release: str) -> str:
    """The target that ACL derives from CL_DEVICE_NAME, letter for letter."""
    naming = _naming(release)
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


def _naming(release: str) -> dict[str, Any]:
    return read_data(f"{release}-targets")


def is_that_mali(device_name: str, target: str, release: str) -> bool:
    """Whether times of this device are times of `target`. An older driver calls the G610 LODX."""
    names = (device_name, device_name.replace("LODX", "G610"))
    return "Mali-" in device_name and any(parse_device_name(n, release) == target for n in names)
