"""Find families by name or by their traits."""

import importlib
import pkgutil
from functools import cache
from typing import TypeVar

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import unknown_name

Family = type[Config]

_FamilyT = TypeVar("_FamilyT", bound=Family)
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
    """Every family by its name, users' own included."""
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


def with_traits(**traits: object) -> list[Family]:
    """The families whose class variables have these values, as in `with_traits(in_mlgo=True)`."""
    return [
        family
        for family in all_families().values()
        if all(getattr(family, name) == value for name, value in traits.items())
    ]


def usual_family(dtype: str = "f32", op: str = "gemm") -> Family:
    """The general-purpose family for this type and operator."""
    return next(f for f in with_traits(general_purpose=True, op=op) if dtype in f.dtypes)


@cache
def acl_family(kernel_type: str, dtype: str) -> Family:
    """The family that runs `dtype` when ACL's rules answer `kernel_type`."""
    for family in with_traits(in_acl=True, acl_kernel_type=kernel_type):
        if dtype in family.dtypes:
            return family
    raise ValueError(f"ACL has no {kernel_type} kernel for {dtype}: correct the rule that names it")
