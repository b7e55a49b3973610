"""Make configs from keywords, from their text form and from lists of values."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.families.support.registry import Family, family_named

MAX_SPACE = 200_000
_SPACE_LIMIT = f"and the limit is {MAX_SPACE:,}: give fewer values, or let lab.tune search"
_TEXT_FORM = re.compile(r"(\w+)\((.*)\)")
_SPLIT_NUMBER = re.compile(r"\d\s+\d")  # m0=1 6 is not m0=16
_FLAG_WORDS = {"true": 1, "false": 0}


def parse_value(text: str) -> int | str:
    text = text.strip()
    return int(text) if re.fullmatch(r"[+-]?\d+", text) else _FLAG_WORDS.get(text.lower(), text)


def parse_config(text: str) -> tuple[str, dict[str, int | str]]:
    """Split the text form into a family's name and the stated values. The family may be unknown."""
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
    """Make one config, as in `config("native", m0=4, n0=4)` or `config("native(m0=4,n0=4)")`.

    Args:
        family: A family or its name. A config or its text form gives a copy with `values` changed.
        **values: The parameters. One that is left out takes the smallest value that the family
            allows. A value out of range is kept, and refused when the config is run. `lws` is three
            sizes: (0, 0, 0) is the driver's choice, and left out it is ACL's default for the shape.

    Raises:
        ValueError: The family or a parameter is unknown, or a value is of the wrong kind.
    """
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
    # A local size is one value, whether it comes as a tuple or as a list of numbers.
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
    """Make a list of configs, as in `space("native", m0=[1, 2, 4], n0=[4, 8], k0=4)`.

    Args:
        family: A family or its name.
        **values: For each parameter, one value, or a list, range or array of them.

    Returns:
        Every combination of the values or, with none given, the family's own search space.

    Raises:
        ValueError: A name is unknown, or there are more than 200,000 combinations.
    """
    found = family_named(family)
    _check_names(found, values)
    return list(dict.fromkeys(product(found, **values) if values else found.search_space()))


def as_configs(configs: Config | str | Iterable[Config | str]) -> list[Config]:
    """A list without repeats, from one config or several, each of which may be in text form."""
    if isinstance(configs, str) or not isinstance(configs, Iterable):
        configs = [configs]
    listed = []
    for item in configs:
        if not isinstance(item, Config | str):
            raise ValueError(f"{item!r} is not a config: use lab.config(...) or lab.space(...)")
        listed.append(item if isinstance(item, Config) else config(item))
    return list(dict.fromkeys(listed))
