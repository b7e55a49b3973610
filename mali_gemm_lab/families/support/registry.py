"""Find families by name, and make configs from keywords, text and lists of values."""

import importlib
import itertools
import math
import pkgutil
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import unknown_name

Family = type[Config]
MAX_SPACE = 200_000
_SPACE_LIMIT = f"and the limit is {MAX_SPACE:,}: give fewer values, or let lab.tune search"

_FamilyT = TypeVar("_FamilyT", bound=Family)
_TEXT_FORM = re.compile(r"(\w+)\((.*)\)")
_SPLIT_NUMBER = re.compile(r"\d\s+\d")  # m0=1 6 is not m0=16
_FLAG_WORDS = {"true": 1, "false": 0}
_families: dict[str, Family] = {}


def register(family: _FamilyT) -> _FamilyT:
    """Class decorator: make a family known by its name."""
    _families[family.family] = family
    return family


@cache
def _import_built_in() -> None:
    package = importlib.import_module("mali_gemm_lab.families")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")


def all_families() -> dict[str, Family]:
    _import_built_in()
    return dict(sorted(_families.items()))


def family_named(family: str | Family) -> Family:
    if isinstance(family, type) and issubclass(family, Config):
        return family
    _import_built_in()
    found = _families.get(str(family)) or _families.get(str(family).strip().lower())
    if found is None:
        raise unknown_name("family", family, all_families())
    return found


def parse_value(text: str) -> int | str:
    text = text.strip()
    return int(text) if re.fullmatch(r"[+-]?\d+", text) else _FLAG_WORDS.get(text.lower(), text)


def parse_config(text: str) -> tuple[str, dict[str, int | str]]:
    """Split the text form into its family's name and the stated values. Needs no family."""
    match = _TEXT_FORM.fullmatch("".join(text.split()))
    if _SPLIT_NUMBER.search(text):
        match = None
    pairs = [item.partition("=") for item in match[2].split(",") if item] if match else []
    values = {name.lower(): parse_value(value) for name, _, value in pairs}
    if match is None or len(values) < len(pairs) or not all(value for _, _, value in pairs):
        raise ValueError(
            f"cannot read the config {text!r}: give each parameter once, with one value, "
            "as in native(m0=4,n0=4,lws=8x4x1)"
        )
    return match[1], values


def _check_names(family: Family, names: Iterable[str]) -> None:
    if getattr(family, "takes_any_parameter", False):
        return
    known = [*family.declared(), "lws"]
    for name in names:
        if name not in known:
            raise unknown_name(f"{family.family} parameter", name, known)


def config(family: str | Family | Config, /, **values: Any) -> Config:
    """A config from a family and its parameters, or from a config or its text with some changed."""
    if isinstance(family, Config):
        family = str(family)
    if isinstance(family, str) and "(" in family:
        family, stated = parse_config(family)
        values = stated | values
    found = family_named(family)
    _check_names(found, values)
    return found(**values)


def _alternatives(name: str, value: Any) -> Sequence[Any]:
    if isinstance(value, range) and value[MAX_SPACE:]:
        raise ValueError(f"{name}={value} is too long {_SPACE_LIMIT}")
    if hasattr(value, "tolist"):  # NumPy's and pandas' arrays
        value = value.tolist()
    if isinstance(value, tuple | set) and name != "lws":
        raise ValueError(f"{name}={value!r} is not one value: for several, write {list(value)}")
    # Three sizes are one value, however they are wrapped; a tuple always is.
    if not isinstance(value, list | range):
        return [value]
    listed = list(value)
    if name == "lws" and listed and all(isinstance(item, int | np.integer) for item in listed):
        return [listed]
    if not listed:
        raise ValueError(f"{name} has an empty list of values: give at least one")
    return listed


def product(family: Family, **values: Any) -> Iterator[Config]:
    """Every combination of the values; a list is several values, anything else one."""
    axes = [_alternatives(name, value) for name, value in values.items()]
    count = math.prod(map(len, axes))
    if count > MAX_SPACE:
        raise ValueError(f"this space has {count:,} configs {_SPACE_LIMIT}")
    return (family(**dict(zip(values, point, strict=True))) for point in itertools.product(*axes))


def valid_product(family: Family, **values: Any) -> Iterator[Config]:
    """The combinations that the family could run on some problem and device."""
    return (item for item in product(family, **values) if not any(item.range_refusals()))


def space(family: str | Family, /, **values: Any) -> list[Config]:
    """The product of the values or, with none, the family's own search space."""
    found = family_named(family)
    _check_names(found, values)
    return list(dict.fromkeys(product(found, **values) if values else found.search_space()))


def as_configs(configs: Config | str | Iterable[Config | str]) -> list[Config]:
    """Wherever configs are taken, one alone will do, and so will the text form."""
    if isinstance(configs, str) or not isinstance(configs, Iterable):
        configs = [configs]
    listed = []
    for item in configs:
        if not isinstance(item, Config | str):
            raise ValueError(f"{item!r} is not a config: use lab.config(...) or lab.space(...)")
        listed.append(item if isinstance(item, Config) else config(item))
    return list(dict.fromkeys(listed))
