"""Write a heuristic as an MLGO file."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.formats.handing_over import mlgo_steps
from mali_gemm_lab.formats.mlgo.file_warnings import file_warnings
from mali_gemm_lab.formats.mlgo.grafting import RK3588, RK3588_MODELS, File, trees_for
from mali_gemm_lab.formats.mlgo.pruning import Fork, Tree
from mali_gemm_lab.formats.mlgo.reader import MAX_NODES
from mali_gemm_lab.formats.text_files import write_text
from mali_gemm_lab.heuristics import Heuristic, normalise_release, resolve_target
from mali_gemm_lab.heuristics.acl.quirks import name_quirks
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.targets import is_that_mali, model_name

_HEADER = ("<header>", "gemm-version, [1,2,1]", "ip-type, gpu", "</header>")


def write_mlgo(
    heuristic: Heuristic, path: PathLike, target: str | None = None, *, release: str | None = None
) -> None:
    """Write a heuristic as an MLGO file, and print how to hand the file to ACL.

    A warning names each case in which ACL will not do as the heuristic says.

    Args:
        heuristic: Learned trees, a loaded file, or `Heuristic.acl()`.
        path: The file to write.
        target: The Mali that the file is for. It defaults to the heuristic's.
        release: The release of ACL that will load it. It defaults to the heuristic's.
    """
    file = checked_path(path)
    text, names = _export(heuristic, target, release)
    write_text(file, text)
    print(f"Wrote {file} for {' and '.join(names)}. To use it on the board:")
    print(mlgo_steps(file.name))


def mlgo_text(
    heuristic: Heuristic, target: str | None = None, *, release: str | None = None
) -> str:
    """Return the text that `write_mlgo` would write, with the same warnings."""
    return _export(heuristic, target, release)[0]


def checked_path(path: PathLike) -> Path:
    file = as_path(path)
    if file.suffix.lower() == ".gz":
        raise ValueError(f"ACL cannot read a packed file such as {file}: leave out the .gz")
    return file


def _export(
    heuristic: Heuristic, target: str | None, release: str | None
) -> tuple[str, tuple[str, ...]]:
    if not isinstance(heuristic, Heuristic):
        raise ValueError(
            f"a {type(heuristic).__name__} is not a heuristic: give lab.learn(frame), "
            "read_mlgo(path) or lab.heuristics.Heuristic.acl()"
        )
    target = heuristic.target if target is None else target
    if target is None:
        raise ValueError("an MLGO file is for one Mali: give a target, such as 'g610'")
    release = normalise_release(release or heuristic.release or DEFAULT_RELEASE)
    names = _target_names(target, heuristic.device, release)
    file = trees_for(heuristic, names, release)
    text = _text(file)
    measured_there = is_that_mali(heuristic.device or "", names[0], release)
    gpu = heuristic.device if measured_there and target == names[0] else target
    misread = () if names == RK3588 else name_quirks(str(gpu), TargetRelease(names[0], release))
    for caution in (*misread, *file_warnings(heuristic, file, names, release)):
        warnings.warn(caution, stacklevel=3)
    return text, names


def _target_names(target: str, device: str | None, release: str) -> tuple[str, ...]:
    name = resolve_target(target, release)
    generic = target.strip().lower() == "valhall"
    models = {model_name(target), model_name(device or "") if generic else None}
    both = all(TargetRelease(target, release).in_mlgo for target in RK3588)
    return RK3588 if both and models & RK3588_MODELS else (name,)


def _text(file: File) -> str:
    lines = [*_HEADER, "<heuristics-table>"]
    for number, (name, slot) in enumerate(file):
        # ACL requires a number of cores, and ignores it.
        lines.append(
            f"{number}, {name}, 1, {slot.dtype}, best-performance, static, {slot.kind}, [m,n,k,b]"
        )
    lines.append("</heuristics-table>")
    for number, ((_, slot), tree) in enumerate(file.items()):
        lines += [f"<heuristic, {number}>", *_nodes(tree, slot.kind), "</heuristic>"]
    return "\n".join(lines) + "\n"


def _nodes(tree: Tree, kind: str) -> Iterator[str]:
    """A line per node. A file cannot share a subtree, so each use is written out."""
    pending, count = [(0, tree.root)], 1
    while pending:
        number, position = pending.pop()
        node = tree.nodes[position]
        if not isinstance(node, Fork):
            value = node if isinstance(node, str) else f"[{','.join(map(str, node))}]"
            yield f"l, {number}, {kind}, {value}"
            continue
        yes, no, count = count, count + 1, count + 2
        if count > MAX_NODES:
            raise ValueError(
                f"the {kind} tree needs over {MAX_NODES:,} nodes, which ACL refuses: "
                "learn from fewer shapes"
            )
        threshold = np.format_float_positional(np.float32(node.threshold), trim="0")
        yield f"b, {number}, var, {node.feature}, {node.op}, num, {threshold}, {yes}, {no}"
        pending += [(no, node.no), (yes, node.yes)]
