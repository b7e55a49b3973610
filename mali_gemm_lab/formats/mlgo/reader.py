"""Read an MLGO file, accepting and refusing what ACL's parser does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.formats.mlgo.tokens import Tokens
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.device_facts import whole_number
from mali_gemm_lab.heuristics.mlgo import kinds
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURE_NAMES, MLGO_FEATURES, MLGO_SIZES
from mali_gemm_lab.heuristics.trees.evaluator import evaluate
from mali_gemm_lab.heuristics.trees.inputs import Inputs
from mali_gemm_lab.heuristics.trees.nodes import Branch, Leaf, Node, Rules

DTYPES = ("f32", "f16", "qasymm8")
MAX_TREES = 100
MAX_NODES = 100_000
MAX_DEPTH = 1001  # branches on one path
TOLERANCE = float(np.float32(0.0001))
# ACL rounds a size to float32 to test it, which shows only against a threshold this large.
_FIRST_ROUNDED_SIZE = 2**24
ROUNDED_SIZES = {f"float({size})": size for size in MLGO_SIZES}
_FEATURES = {**MLGO_FEATURES, **{name: ("fmul", size, 1) for name, size in ROUNDED_SIZES.items()}}
_LIMIT_MIB = 512


@dataclass(frozen=True, eq=False)
class MlgoFile(Heuristic):
    """A file's trees. As a heuristic, it gives what ACL runs with the file loaded."""

    def ask(
        self, kind: str, *, target: str, dtype: str, m: int, n: int, k: int, b: int = 1
    ) -> kinds.LeafValue | None:
        """Return the leaf that a shape reaches, before any clamping or validation, or None."""
        if kind not in kinds.KINDS:
            raise ValueError(f"unknown kind of tree {kind!r}: use one of {', '.join(kinds.KINDS)}")
        sizes = {s: whole_number(s, v) for s, v in zip(MLGO_SIZES, (m, n, k, b), strict=True)}
        rules = self.rules[kind]
        tree = rules.tree_for(target, dtype)
        if tree is None:
            return None
        [answer] = evaluate(rules, tree, Inputs(sizes))
        return None if answer.pick is None else kinds.value_of(kind, answer.pick.stored)


class _Row(NamedTuple):
    kind: str
    target: str
    dtype: str
    position: int


class _Test(NamedTuple):
    feature: str
    op: str
    threshold: float
    children: tuple[int, int]


_Nodes = dict[int, tuple[_Test | Leaf, int]]  # by id, each with its position in the text


def read_mlgo(path: PathLike) -> MlgoFile:
    """Read an MLGO file as a heuristic, which chooses what ACL would run with the file loaded.

    Raises:
        ValueError: ACL would ignore the file. The message names the line at fault.
    """
    file = as_path(path)
    try:
        with file.open("rb") as stream:
            data = stream.read(_LIMIT_MIB * 2**20 + 1)
    except OSError as error:
        raise ValueError(f"cannot read {file}: {error.strerror}") from None
    if len(data) > _LIMIT_MIB * 2**20:
        raise ValueError(f"{file} is larger than the limit of {_LIMIT_MIB} MiB: use fewer trees")
    # ACL reads bytes, so a byte-order mark stays in, and a stray byte is part of a word.
    return parse_mlgo(data.decode("utf-8", errors="replace"), file.name)


def parse_mlgo(text: str, name: str = "the MLGO text") -> MlgoFile:
    tokens = Tokens(text, name)
    _header(tokens)
    rows = _table(tokens)
    trees: dict[int, Node] = {}
    while tokens.kind:
        start = tokens.position
        if not tokens.accept("<heuristic"):
            raise tokens.unexpected("a tree, as in '<heuristic, 0>', or the end of the file")
        number = tokens.integer("the tree's id")
        tokens.expect(">")
        if number not in rows:
            raise tokens.refusal(f"tree {number} has no row in the table", start)
        if number in trees:
            raise tokens.refusal(f"tree {number} is given twice", start)
        trees[number] = _linked(tokens, _nodes(tokens, rows[number].kind), start)
    for number, row in rows.items():
        if number not in trees:
            raise tokens.refusal(f"row {number} has no tree '<heuristic, {number}>'", row.position)

    def rules(kind: str) -> Rules:
        own = {number: row for number, row in rows.items() if row.kind == kind}
        named = {str(number): trees[number] for number in own}
        return Rules(
            kind, named, {(r.target, r.dtype): str(i) for i, r in own.items()}, _FEATURES, "MLGO"
        )

    return MlgoFile(name, {kind: rules(kind) for kind in kinds.KINDS})


def _header(tokens: Tokens) -> None:
    for word in ("<header>", "gemm-version", "["):
        tokens.expect(word)
    for _ in range(3):
        tokens.integer("three version numbers")
    tokens.expect("]")
    tokens.expect("ip-type")
    tokens.expect("gpu", "cpu")
    tokens.expect("</header>")


def _table(tokens: Tokens) -> dict[int, _Row]:
    tokens.expect("<heuristics-table>")
    rows: dict[int, _Row] = {}
    while not tokens.accept("</heuristics-table>"):
        start = tokens.position
        number = tokens.integer("'</heuristics-table>' or a row's id")
        target = tokens.word("a target such as g610")
        tokens.integer("the number of cores")
        dtype = tokens.one_of(DTYPES)
        tokens.expect("best-performance", "best-memory-usage")
        tokens.expect("static", "dynamic")
        row = _Row(tokens.one_of(kinds.KINDS), target, dtype, start)
        tokens.expect("[")
        while not tokens.accept("]"):
            tokens.word("a variable's name or ']'")
        if number in rows:
            raise tokens.refusal(f"two rows have the id {number}", start)
        if any(other[:3] == row[:3] for other in rows.values()):
            cause = f"a second {row.kind} row for {target} and {dtype}; cores do not set rows apart"
            raise tokens.refusal(cause, start)
        if len(rows) == MAX_TREES:
            raise tokens.refusal(f"more than {MAX_TREES} trees", start)
        rows[number] = row
    return rows


def _nodes(tokens: Tokens, kind: str) -> _Nodes:
    nodes: _Nodes = {}
    while True:
        start = tokens.position
        mark = tokens.expect("b", "l", "</heuristic>")
        if mark == "</heuristic>":
            return nodes
        number = tokens.integer("the node's id")
        if number in nodes:
            raise tokens.refusal(f"two nodes have the id {number}", start)
        if len(nodes) == MAX_NODES:
            raise tokens.refusal(f"more than {MAX_NODES:,} nodes in one tree", start)
        nodes[number] = _test(tokens) if mark == "b" else _leaf(tokens, kind, number), start


def _test(tokens: Tokens) -> _Test:
    tokens.expect("var")
    if not tokens.text.isascii() or tokens.text.lower() not in MLGO_FEATURE_NAMES:
        raise tokens.unexpected(f"one of the features {', '.join(MLGO_FEATURE_NAMES)}")
    feature = tokens.word("a feature").lower()
    op = tokens.expect("<", "<=", ">", ">=", "==")
    tokens.expect("num")
    threshold = tokens.threshold()
    if feature in MLGO_SIZES and threshold >= _FIRST_ROUNDED_SIZE:
        feature = f"float({feature})"
    children = tokens.integer("a child's id"), tokens.integer("a second child's id")
    return _Test(feature, op, threshold, children)


def _leaf(tokens: Tokens, kind: str, number: int) -> Leaf:
    if not tokens.accept(kind):
        raise tokens.unexpected(f"{kind!r}, the kind in this tree's row")
    if kind == kinds.TYPE:
        return Leaf(str(number), kinds.fields_of(kind, tokens.one_of(kinds.WORDS)))
    layout = f"[{','.join(kinds.SIZES[kind] + kinds.FLAGS[kind])}]"
    tokens.expect("[")
    sizes = [tokens.integer(f"{name} of {layout}") for name in kinds.SIZES[kind]]
    flags = [min(1, tokens.integer(f"{name} of {layout}")) for name in kinds.FLAGS[kind]]
    if not tokens.accept("]"):
        raise tokens.unexpected(f"the end of {layout}")
    return Leaf(str(number), kinds.fields_of(kind, (*sizes, *flags)))


def _linked(tokens: Tokens, nodes: _Nodes, start: int) -> Node:
    """The root, if the nodes make one tree."""
    if 0 not in nodes:
        raise tokens.refusal("this tree has no node 0 to start from", start)
    order, depths = [0], {0: 0}
    for number in order:
        node, position = nodes[number]
        for child in node.children if isinstance(node, _Test) else ():
            if child not in nodes:
                raise tokens.refusal(f"node {number} leads to {child}, which is missing", position)
            if child in depths:
                cause = f"node {child} is reached twice; nodes cannot be shared or form a cycle"
                raise tokens.refusal(cause, position)
            depths[child] = depths[number] + 1
            order.append(child)
    for number, (_, position) in nodes.items():
        if number not in depths:
            raise tokens.refusal(f"no path from node 0 reaches node {number}", position)

    built: dict[int, Node] = {}
    for number in reversed(order):
        node, _ = nodes[number]
        if isinstance(node, Leaf):
            built[number] = node
        elif depths[number] >= MAX_DEPTH:
            built[number] = Leaf(f"{number}, past ACL's limit of {MAX_DEPTH:,} branches", None)
        else:
            yes, no = (built[child] for child in node.children)
            built[number] = Branch(node.feature, node.op, node.threshold, yes, no, TOLERANCE)
    return built[0]
