"""Configs and their parameters in words, for people who do not know the defaults."""

from mali_gemm_lab.core.config import Config, Value, format_value
from mali_gemm_lab.core.wording import listed
from mali_gemm_lab.families.support.configs import config as config_of

BLOCK_SIZES = ("m0", "n0", "k0")
# A label and a sentence for each parameter of the built-in families.
_PARAMETERS = {
    "m0": ("Block rows (M0)", "How many rows of the result each GPU thread computes."),
    "n0": ("Block columns (N0)", "How many columns of the result each GPU thread computes."),
    "k0": ("Step along K (K0)", "How many terms of each sum a thread loads at a time."),
    "h0": ("Strips of B (H0)", "How many strips of B's columns share a row once B is packed."),
    "v0": ("Strips of A (V0)", "How many strips of A's rows share a row once A is packed."),
    "lhs_interleave": ("A interleaved", "Whether the strips of A take turns in a packed row."),
    "rhs_interleave": ("B interleaved", "Whether the strips of B take turns in a packed row."),
    "lhs_transpose": ("A transposed", "Whether each block of A is packed column by column."),
    "rhs_transpose": ("B transposed", "Whether each block of B is packed column by column."),
    "rhs_image": ("B as an image", "Whether B is read through the GPU's texture unit."),
    "mixed_precision": ("Sums in f32", "Whether 16-bit products are added up in 32 bits."),
    "dot8": ("Byte dot product", "Whether one instruction multiplies four pairs of bytes."),
    "kernel": ("Kernel variant", "Which of this family's kernels runs."),
    "wm": ("Threads down (WM)", "How many threads of a work-group lie along M."),
    "wn": ("Threads across (WN)", "How many threads of a work-group lie along N."),
    "slices": ("Slices of K", "Into how many parts a work-group splits each sum."),
    "fill": ("Fill", "How far sums are split among work-groups, to keep the GPU busy."),
    "unpack": ("Unpacking", "How a thread turns four bits into a float."),
    "load_early": ("Early loads", "Whether weights are loaded a step before they are used."),
    "transpose": ("A transposed", "Whether local memory holds A column by column."),
    "kc": ("Cached K (KC)", "How many terms of each sum are kept in the cache at a time."),
    "mc": ("Cached rows (MC)", "How many rows are kept in the cache at a time."),
    "lws": ("Local size", "How many threads form a work-group, along N, M and the batch."),
    "family": ("Kernel family", "The kernel. Families differ in which operands they pack first."),
}


def parameter_words(name: str) -> tuple[str, str]:
    """A short label, and a sentence that explains it."""
    return _PARAMETERS.get(name, (name.upper(), f"The macro {name.upper()} of your kernel."))


def value_in_words(value: Value) -> str:
    if value is None:
        return "the kernel's default"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return "×".join(map(str, value)) if any(value) else "the driver's"
    return str(value)


def spelt_out(config: Config | str) -> str:
    """The text form with every block size, even those at their default. It still reads back."""
    if not (known := _known(config)):
        return str(config)
    values = ",".join(f"{name}={format_value(value)}" for name, value in _shown(known).items())
    return f"{known.family}({values})"


def in_words(config: Config | str) -> str:
    """As in "native with M0=4, N0=4 and K0=1"."""
    known = _known(config)
    return _phrase(known, _shown(known), True) if known else str(config)


def contrasted(first: Config | str, second: Config | str) -> tuple[str, str]:
    """Each in words: its blocks, and its family or else whatever sets the two apart."""
    a, b = _known(first), _known(second)
    if not (a and b):
        return in_words(first), in_words(second)
    ours, theirs = a.parameters(), b.parameters()
    if a.family != b.family:
        one, other = ({n: v[n] for n in BLOCK_SIZES if n in v} for v in (ours, theirs))
        return _phrase(a, one, True), _phrase(b, other, True)
    names = [n for n in ours | theirs if n in BLOCK_SIZES or ours.get(n) != theirs.get(n)]
    one, other = ({name: values.get(name) for name in names} for values in (ours, theirs))
    return _phrase(a, one, False), _phrase(b, other, False)


def _known(config: Config | str) -> Config | None:
    try:
        return config if isinstance(config, Config) else config_of(config)
    except ValueError:  # no config at all, or a user's family that is not defined here
        return None


def _shown(config: Config) -> dict[str, Value]:
    stated = config.stated()
    return {n: v for n, v in config.parameters().items() if n in BLOCK_SIZES or n in stated}


def _phrase(config: Config, values: dict[str, Value], with_family: bool) -> str:
    if not values:
        return config.family
    return f"{config.family} with " * with_family + listed([_term(*v) for v in values.items()])


def _term(name: str, value: Value) -> str:
    label = parameter_words(name)[0]
    label = label if label[1:2] == " " else label.lower()
    if name == "lws":
        size = value_in_words(value)
        return f"a {label} of {size}" if size[0].isdigit() else f"{size} {label}"
    if isinstance(value, bool | None):
        operand, _, state = label.partition(" ")
        return label if value else f"{operand} not {state}" if len(operand) == 1 else f"no {label}"
    return f"{name.upper()}={value}"
