"""Text that came from a remote device, made safe to print and to store."""

_MOST_CHARACTERS = 2000


def plain_text(data: bytes, most: int = _MOST_CHARACTERS) -> str:
    """Control characters could drive a terminal, so only tabs and line ends are kept of those."""
    text = data[: 4 * most].decode(errors="replace")
    return "".join(one for one in text if one.isprintable() or one in "\n\t")[:most]


def plain_line(data: bytes, most: int = 200) -> str:
    return " ".join(plain_text(data, most).split())
