"""What a map of choices shows, and what sets two maps apart, in words."""

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.wording import listed, percent
from mali_gemm_lab.families.support.descriptions import contrasted, in_words
from mali_gemm_lab.plots.common.labels import shape_label
from mali_gemm_lab.plots.decisions.regions import RegionMaps

_PARTS = {
    "family": "in the kernel family",
    "blocks": "in the block sizes",
    "layout": "only in how the operands are packed or read",
}


def at_the_point(maps: RegionMaps, configs: list[Config | None]) -> str:
    """`configs` are each map's choice for the marked problem, or None for no answer."""
    opening, first, last = f"For {shape_label(maps.problem)},", configs[0], configs[-1]
    words = [in_words(config) if config else "nothing" for config in configs]
    if len(configs) > 1 and first and last:
        if first == last:
            return f"{opening} both choose {words[0]}."
        words = list(contrasted(first, last))
        if first.family == last.family:
            opening += f" both choose {first.family}, but not the same config:"
    choices = (f"the {title} choose {what}" for title, what in zip(maps.titles, words, strict=True))
    return f"{opening} {'; '.join(choices)}."


def over_the_map(maps: RegionMaps) -> str:
    if len(maps.codes) < 2:
        return ""
    parts = [
        f"{percent(count / maps.differs.size)} differ {_PARTS[detail]}"
        for detail, count in maps.differences().items()
        if count
    ]
    if not parts:
        return "Over this map, both choose the same kernels, blocks and layouts."
    return f"Of the shapes on the map, {listed(parts)}."
