"""Write the Python that reproduces a view."""

from mali_gemm_lab.core.problem import Problem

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


def script(*lines: str) -> str:
    return "\n".join(["import mali_gemm_lab as lab", "", *lines])
