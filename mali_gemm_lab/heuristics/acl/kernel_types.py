"""ACL's own words for its kernel types, as its rules and its MLGO files use them.

Three families have the same names, but a word is not a family: NATIVE means one family for floats
and another for 8 bits. `families.acl_family` finds the family for a word and a type.
"""

from mali_gemm_lab import families

NATIVE = "native"
RESHAPED = "reshaped"
RESHAPED_ONLY_RHS = "reshaped_only_rhs"
# Each of these also names the decision that chooses its blocks.
WITH_OWN_DECISION = (NATIVE, RESHAPED, RESHAPED_ONLY_RHS)


def float_native() -> families.Family:
    """ACL treats this family apart: it has no blocks of its own, and no kernel to fall back on."""
    return families.acl_family(NATIVE, "f32")
