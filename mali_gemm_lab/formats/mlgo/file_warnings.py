"""Where ACL, with a written file, will depart from the heuristic or from its own rules."""

from __future__ import annotations

from collections.abc import Iterator

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import FLOAT_TYPES, QUANTIZED_TYPES
from mali_gemm_lab.formats.measured_device import foreign_times
from mali_gemm_lab.formats.mlgo.grafting import File, learned_trees
from mali_gemm_lab.formats.mlgo.pruning import Fork, Tree, regions, span
from mali_gemm_lab.formats.mlgo.reader import MAX_DEPTH
from mali_gemm_lab.formats.mlgo.translation import kernel_of
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.kernel_types import RESHAPED, RESHAPED_ONLY_RHS
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.trees.nodes import Node, leaves
from mali_gemm_lab.heuristics.trees.whole_configs import config_of

_SHOWN = 3


def file_warnings(
    heuristic: Heuristic, file: File, names: tuple[str, ...], release: str
) -> Iterator[str]:
    acl = TargetRelease.named(names[0], release)
    if heuristic.device and (warning := foreign_times(heuristic.device, acl.target, release)):
        yield warning
    if not acl.in_mlgo:
        yield f"ACL will load this file and never use it. {acl.why_not_in_mlgo}"
    roots = {
        dtype: rules.trees[tree]
        for dtype in (*FLOAT_TYPES, *QUANTIZED_TYPES)
        for rules, tree in learned_trees(heuristic, names, dtype)
    }
    yield from _left_out(heuristic, roots, release)
    yield from _mmul(heuristic, roots, acl, names[0])
    yield from _signed(roots)
    yield from _changing_operand(heuristic, file)
    if any(_depth(tree) > MAX_DEPTH for tree in file.values()):
        yield f"ACL answers by its own rules where a path has over {MAX_DEPTH:,} branches"
    if not file:
        yield "the file holds no trees, since nothing here changes ACL's choices"


def _configs(root: Node) -> set[Config]:
    return set(filter(None, map(config_of, leaves(root))))


def _left_out(heuristic: Heuristic, roots: dict[str, Node], release: str) -> Iterator[str]:
    for dtype, root in roots.items():
        configs = _configs(root)
        lost = {config for config in configs if kernel_of(config, dtype, release) is None}
        if lost:
            yield (
                f"an MLGO file cannot make ACL run {len(lost)} of the {dtype} configs, such as "
                f"{', '.join(sorted(map(str, lost))[:_SHOWN])}: ACL's rules answer in their "
                "place. Learn with a target to get the best that a file can name"
            )
        if any(config.lws is not None for config in configs - lost):
            yield f"an MLGO file holds no local sizes: write a tuner file for those of {dtype}"
    matmul = heuristic.rules.get("matmul_whole")
    if matmul is not None and any(map(_configs, matmul.trees.values())):
        yield "ACL's MatMul does not consult an MLGO file: its configs are left out"


def _mmul(
    heuristic: Heuristic, roots: dict[str, Node], acl: TargetRelease, target: str
) -> Iterator[str]:
    loaded = heuristic.rules.get(kinds.TYPE)
    for dtype in FLOAT_TYPES:
        if (above_m := acl.mmul_above_m(dtype)) is None:
            continue
        shapes = f"{dtype} shapes with M > {above_m} and K % 4 = 0"
        tree = loaded and loaded.tree_for(target, dtype)
        root = loaded.trees[tree] if loaded and tree else roots.get(dtype)
        large = {
            leaf.answer.get("kernel_type") or leaf.answer["config"].acl_kernel_type
            for leaf, box in (regions(root) if root else ())
            if isinstance(leaf.answer, dict) and span(box, "m")[1] > above_m
        }
        if not acl.mmul_above_m("f32"):  # the target gets MMUL's blocks, and has no MMUL
            if root and large != {RESHAPED}:
                yield (
                    f"ACL {acl.release} seems to fail on {target} for {shapes}, with or without a "
                    "file, unless the file gives them to the reshaped kernel"
                )
            continue
        if RESHAPED in large:
            yield (
                f"this file switches MMUL off on {target} for the {shapes} that it gives to the "
                "reshaped kernel"
            )
        if RESHAPED_ONLY_RHS in large:
            yield (
                f"{target} keeps its own MMUL kernel for {shapes}: a file cannot choose "
                f"{RESHAPED_ONLY_RHS} there"
            )


def _signed(roots: dict[str, Node]) -> Iterator[str]:
    signed = roots.get("qasymm8_signed")
    if signed is None or not _configs(signed):
        return
    yield "signed 8-bit products keep ACL's kernel and share their blocks with qasymm8"


def _changing_operand(heuristic: Heuristic, file: File) -> Iterator[str]:
    """No tree can test whether the right operand is constant, and ACL's rules do."""
    changed, images = set(), set()
    for (_, slot), tree in file.items():
        if slot.reaches_changing and slot.dtype not in heuristic.changing_dtypes:
            changed.add(slot.dtype)
        if slot.feeds_native:
            values = (node for node in tree.nodes if not isinstance(node, Fork))
            if any(kinds.fields_of(slot.kind, value)["rhs_image"] for value in values):
                images.add(slot.dtype)
    if changed:
        yield (
            f"MLGO cannot tell a changing right operand from a constant one: {_listed(changed)} "
            "products with one may get the file's kernel or blocks in place of ACL's native "
            "choice, far from the measured shapes too"
        )
    if images:
        yield (
            f"some {_listed(images)} {RESHAPED_ONLY_RHS} leaves use an image. ACL fails on a "
            "product that reaches one with a right operand whose values are not constant: if the "
            "model has such products, measure them too, or learn from rows with rhs_image=0"
        )


def _listed(dtypes: set[str]) -> str:
    return " and ".join(sorted(dtypes))


def _depth(tree: Tree) -> int:
    depths: list[int] = []
    for node in tree.nodes:  # children come before their parents
        depths.append(1 + max(depths[node.yes], depths[node.no]) if isinstance(node, Fork) else 0)
    return depths[tree.root]
