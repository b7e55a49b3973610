"""The wire between a parent and its child: each message is its length, then its bytes."""

from typing import BinaryIO

_LENGTH_BYTES = 8


def framed(message: bytes) -> bytes:
    return len(message).to_bytes(_LENGTH_BYTES, "little") + message


def read_message(stream: BinaryIO) -> bytes:
    """Raises EOFError if the other side has gone."""
    head = stream.read(_LENGTH_BYTES)
    message = stream.read(length := int.from_bytes(head, "little"))
    if len(head) + len(message) < _LENGTH_BYTES + length:
        raise EOFError
    return message
