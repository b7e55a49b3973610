"""ACL's built-in rules, read from data/heuristics."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.heuristics.acl.releases import RELEASES
from mali_gemm_lab.heuristics.trees.inputs import Formula
from mali_gemm_lab.heuristics.trees.nodes import Branch, Fields, Leaf, Node, Rules, Table

_SHAPE_COLUMNS = 4


@cache
def read_data(name: str) -> dict[str, Any]:
    return json.loads(resource("data", "heuristics", f"{name}.json").read_bytes())


@cache
def acl_features() -> Mapping[str, Formula]:
    def frozen(formula: Any) -> Any:
        return tuple(map(frozen, formula)) if isinstance(formula, list) else formula

    return {name: frozen(formula) for name, formula in read_data("features")["derived"].items()}


@cache
def acl_rules(release: str) -> Mapping[str, Rules]:
    """Every decision of a release that is made by trees."""
    return {name: _rules(_document(release, name)) for name in RELEASES[release].decisions}


def _document(release: str, decision: str) -> dict[str, Any]:
    """A release that is based on another has files only for what it changes."""
    name, based_on = f"{release}-{decision}", RELEASES[release].based_on
    if not based_on:
        return read_data(name)
    base = _document(based_on, decision)
    own = read_data(name) if resource("data", "heuristics", f"{name}.json").exists() else {}
    # A new target starts with the rules of its architecture.
    known = read_data(f"{based_on}-targets")["architecture"]
    added = [
        entry | {"targets": [target]}
        for target, architecture in read_data(f"{release}-targets")["architecture"].items()
        for entry in base["dispatch"]
        if target not in known and architecture in entry["targets"]
    ]
    return base | {
        "release": release,
        "dispatch": [*base["dispatch"], *added, *own.get("dispatch", [])],
        "trees": base["trees"] | own.get("trees", {}),
    }


def is_builtin(rules: Rules, release: str) -> bool:
    return rules.source == _source(release)


def _source(release: str) -> str:
    return f"ACL {release}"


def _rules(document: dict[str, Any]) -> Rules:
    tables = {name: _table(name, **table) for name, table in document.get("tables", {}).items()}

    def answer(value: dict[str, Any] | None) -> Fields | Table | None:
        return tables[value["nearest"]] if value and "nearest" in value else value

    def node(data: dict[str, Any]) -> Node:
        if "goto" in data:
            return node(document["trees"][data["goto"]])
        if "leaf" in data:
            first = answer(data.get("prefer") or data["value"])
            return Leaf(data["leaf"], first, answer(data.get("fallback")), "unreachable" in data)
        threshold = data["threshold"]
        if data.get("round") == "f32":
            threshold = float(np.float32(threshold))
        return Branch(data["feature"], data["op"], threshold, node(data["yes"]), node(data["no"]))

    columns = {"f32": "f32", "f16": "f16"} | dict.fromkeys(document["q8_types"], "q8")
    dispatch = {
        (target, dtype): entry[column]
        for entry in document["dispatch"]
        for target in entry["targets"]
        for dtype, column in columns.items()
        if entry.get(column)
    }
    trees = {name: node(root) for name, root in document["trees"].items()}
    return Rules(
        document["decision"], trees, dispatch, acl_features(), _source(document["release"])
    )


def _table(name: str, columns: list[str], rows: list[list[int]]) -> Table:
    shapes = tuple(tuple(row[:_SHAPE_COLUMNS]) for row in rows)
    fields = columns[_SHAPE_COLUMNS:]
    answers = tuple(dict(zip(fields, row[_SHAPE_COLUMNS:], strict=True)) for row in rows)
    return Table(name, shapes, answers)
