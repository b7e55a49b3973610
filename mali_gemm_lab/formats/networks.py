"""The built-in networks, as layers."""

import csv
from dataclasses import replace
from pathlib import Path
from typing import Any

from mali_gemm_lab.core.activation import as_activation
from mali_gemm_lab.core.layers import Conv, FullyConnected, Layer, Product
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.resources import resource


def network_files() -> dict[str, Path]:
    return {path.stem: path for path in sorted(resource("data", "networks").glob("*.csv"))}


def read_network(name: str) -> list[Layer]:
    with network_files()[name].open(encoding="utf-8", newline="") as file:
        return list(map(_layer, csv.DictReader(file)))


def _layer(row: dict[str, str]) -> Layer:
    kind = row.pop("kind")
    cells = {column: _value(text) for column, text in row.items() if text}
    if kind == "conv":
        return Conv(**cells)
    if kind == "matmul":
        problem = Problem(**cells, op="matmul")
        return Product(problem, replace(problem, op="gemm", adj_rhs=False))
    return FullyConnected(
        cells["m"], cells["k"], cells["n"],
        bias=bool(cells["bias"]), activation=as_activation(cells.get("activation")),
        name=cells["name"],
    )  # fmt: skip


def _value(text: str) -> Any:
    if not text[0].isdigit():
        return text
    return tuple(map(int, text.split("x"))) if "x" in text else int(text)
