"""Write the Python that reproduces a view."""

from collections.abc import Iterable, Mapping
from os import fspath
from typing import Any

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.recording import Recording

_LINE_LENGTH = 88


def call(function: str, /, *code: str, **values: object) -> str:
    """A call whose positional arguments are given as Python, and whose keywords as values."""
    arguments = [*code, *(f"{name}={value!r}" for name, value in values.items())]
    line = f"{function}({', '.join(arguments)})"
    if len(line) <= _LINE_LENGTH:
        return line
    return f"{function}(\n" + "".join(f"    {argument},\n" for argument in arguments) + ")"


def problem_call(problem: Problem) -> str:
    """`lab.Problem(...)`, with the fields that are not at their default."""
    plain = Problem(problem.m, problem.n, problem.k, op=problem.op).columns() | {"op": "gemm"}
    stated = {name: value for name, value in problem.columns().items() if value != plain[name]}
    name = {"name": problem.name} if problem.name else {}
    return call("lab.Problem", *map(str, (problem.m, problem.n, problem.k)), **stated, **name)


def problems_line(problems: Iterable[Problem], name: str = "problems") -> str:
    return f"{name} = [\n" + "".join(f"    {problem_call(p)},\n" for p in problems) + "]"


def configs_line(configs: Iterable[Config]) -> str:
    return "configs = [\n" + "".join(f"    {str(config)!r},\n" for config in configs) + "]"


def space_call(family: str, values: Mapping[str, list[Any]]) -> str:
    """`lab.space(...)`. Defaults are left out, unless that would change the configs."""
    plain, whole = families.config(family).parameters(), families.space(family, **values)
    every = {name: taken[0] if len(taken) == 1 else taken for name, taken in values.items()}
    stated = {name: value for name, value in every.items() if value != plain.get(name)}
    enough = stated and families.space(family, **stated) == whole
    return call("lab.space", repr(family), **(stated if enough else every))


def device_keywords(source: DeviceSource, acl: TargetRelease) -> dict[str, object]:
    """The keywords with which `lab.sweep` and `lab.tune` measure as this source does."""
    store = {} if source.store is None else {"store": fspath(source.store)}
    return {"target": acl.target, "release": acl.release, "device": source.name, **store}


def sweep_call(
    source: DeviceSource | Recording, acl: TargetRelease, problems: str, configs: str
) -> str:
    """Python for a source's frame, given Python for the problems and the configs."""
    if isinstance(source, DeviceSource):
        return call("lab.sweep", problems, configs, **device_keywords(source, acl))
    rows = call("lab.formats.recorded", repr(source.name))
    return call(
        "lab.formats.replay", rows, problems, configs, target=acl.target, release=acl.release
    )


def script(*lines: str) -> str:
    return "\n".join(["import mali_gemm_lab as lab", "", *lines])


def definitions(configs: Iterable[Config]) -> Iterable[str]:
    """Lines that define the users' own families among these."""
    for family in dict.fromkeys(type(c) for c in configs if isinstance(c, CustomConfig)):
        if family.global_size is not None:
            yield f"# Define {family.family} first, with your global_size."
            continue
        plain = "\\" not in family.source and '"' not in family.source
        yield f'source = """{family.source}"""' if plain else f"source = {family.source!r}"
        yield f"lab.custom_family({family.family!r}, source, kernel={family.kernel_name!r})"
