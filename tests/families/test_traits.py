"""A new family is one kernel, one module and its tests: no other file needs to know of it."""

import ast
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.config import size
from mali_gemm_lab.core.problem import NUMPY_TYPES, OPS
from mali_gemm_lab.families.bases.blocked import BlockedConfig
from mali_gemm_lab.families.launches.float_plan import float_plan, with_strides
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support import registry
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASE_NAMES
from mali_gemm_lab.sweeps.rivals import rivals
from mali_gemm_lab.sweeps.tune.candidates import as_searched
from mali_gemm_lab.widgets.controls.space_picker import SpacePicker

PACKAGE = Path(lab.__file__).parent
NAMES = [name for name, family in families.all_families().items() if family.kernel_files]
SPELL_ACLS_WORDS = {
    "heuristics/acl/kernel_types.py",
    "heuristics/acl/device_facts.py",  # the decision v1_kernel has an input called `reshaped`
    "heuristics/reasons.py",  # which puts that input in words
}
PROBLEM = lab.Problem(9, 8, 7)


def code_words(source):
    """The strings and imported names in some source, without its comments and docstrings."""
    nodes = list(ast.walk(ast.parse(source)))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if node not in docstrings:
                yield node.value
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def names_a_family(source):
    # "native" and "reshaped" are English too, so a message may have them among other words.
    every, unlike_english = "|".join(NAMES), "|".join(name for name in NAMES if "_" in name)
    whole = re.compile(rf"^({every})$|\b({every})\(|\b({unlike_english})\b|families\.({every})\b")
    by_part = r"""\.family\.(\w+with|remove\w+fix)\(|["'] (not )?in [\w.]+\.family\b(?!\.)"""
    return bool(re.search(by_part, source)) or any(map(whole.search, code_words(source)))


@pytest.fixture(scope="module")
def sources():
    return {
        path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8")
        for path in PACKAGE.rglob("*.py")
    }


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('x == "native"', True),
        ('config("reshaped(m0=4)")', True),
        ('print(f"{x}: try lab_tiled")', True),
        ('"mmul" in config.family', True),
        ('config.family.endswith("_v1")', True),
        ("from mali_gemm_lab.families import native", True),
        ('"""As lab_tiled does."""\nprint("the native kernel")  # reshaped', False),
    ],
)
def test_the_search_for_names_finds_each_spelling(source, expected):
    assert names_a_family(source) == expected


def test_outside_families_only_acls_own_words_name_one(sources):
    outside = {path: text for path, text in sources.items() if not path.startswith("families/")}
    naming = {path for path, text in outside.items() if names_a_family(text)}
    assert naming == SPELL_ACLS_WORDS, "ask for a trait of Config instead"


def test_each_release_is_spelt_once(sources):
    spelt = Counter(
        (path, word)
        for path, text in sources.items()
        if any(name in text for name in RELEASE_NAMES)
        for word in code_words(text)
        if word in RELEASE_NAMES or DEFAULT_RELEASE in word
    )
    assert spelt == {("heuristics/acl/releases.py", name): 1 for name in RELEASE_NAMES}


def test_no_two_families_claim_one_role():
    usual = families.with_traits(general_purpose=True)
    assert Counter((f.op, dtype) for f in usual for dtype in f.dtypes) == {
        (op, dtype): 1 for op in OPS for dtype in NUMPY_TYPES
    } | {("gemm", "q4"): 1}
    # The device, and not the rules, chooses the kernel that sums in f16.
    for family in families.with_traits(in_acl=True, sums_in_f16=False):
        assert {families.acl_family(family.acl_kernel_type, t) for t in family.dtypes} == {family}


@dataclass(frozen=True, kw_only=True, repr=False)
class Newcomer(BlockedConfig):
    family = "newcomer"
    dtypes = ("f32",)
    kernel_files = ("native.cl",)

    m0: int = size((2, 3))
    n0: int = size((4,))
    k0: int = size((4,))

    @classmethod
    def search_space(cls):
        return (cls(m0=m0) for m0 in (2, 3))

    def plan(self, job, device):
        operands = Operands(job, device).pad_rhs_rows(self.n0)
        multiply = self.multiply("native.cl", "gemm_mm_native", job.problem)
        return float_plan(operands, with_strides(operands, multiply))


@pytest.fixture
def newcomer(monkeypatch):
    monkeypatch.setattr(registry, "_families", families.all_families())
    return registry.register(Newcomer)


def test_a_new_family_is_swept_and_is_not_taken_for_acls(newcomer, tmp_path):
    frame = lab.sweep(PROBLEM, "newcomer(m0=3)", samples=1, store=tmp_path / "results.db")
    assert frame[["family", "m0", "status"]].to_numpy().tolist() == [["newcomer", 3, "ok"]]
    [row] = lab.regret(frame).itertuples()
    assert (row.best_config, row.best_acl_config) == ("newcomer(m0=3)", "")


def test_a_new_family_is_searched_for_the_types_that_it_runs(newcomer):
    assert newcomer in as_searched(None, [PROBLEM])
    assert newcomer not in as_searched(None, [lab.Problem(9, 8, 7, dtype="f16")])


@pytest.mark.parametrize("command", ["sweep", "tune", "stats"])
def test_a_new_family_is_listed_by_the_commands(newcomer, command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "newcomer" in capsys.readouterr().out


def test_a_new_family_is_offered_by_the_views(newcomer):
    picker = SpacePicker("f32")
    picker.family.value = "newcomer"
    family, values, *_ = picker.through(None, "gemm")
    assert set(lab.space(family, **values)) >= set(lab.space("newcomer"))
    assert set(lab.space("newcomer")) <= set(rivals([PROBLEM], lab.device().info, per_family=8))
