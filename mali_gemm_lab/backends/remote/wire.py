"""The messages between the lab and its agent. The agent's headers say what each one holds."""

import struct
from enum import IntEnum

from mali_gemm_lab.backends.opencl.constants import status_code
from mali_gemm_lab.measuring.executor import DriverError

VERSION = "1"
HEADER = struct.Struct("<iI")
MOST_MESSAGE_BYTES = 2**25
BAD_REQUEST, NO_OPENCL = 1, 2
_STATUS_NAMES = {getattr(status_code, name): name for name in dir(status_code) if name.isupper()}
_OUT_OF_MEMORY = (status_code.OUT_OF_HOST_MEMORY, status_code.MEM_OBJECT_ALLOCATION_FAILURE)

Opcode = IntEnum(
    "Opcode",
    "READ_FILE LIST_FOLDER LIST_DEVICES QUERY_DEVICE OPEN_DEVICE ALLOCATE_BUFFER KEEP_BLOB "
    "WRITE_BUFFER FILL_BUFFER READ_BUFFER BUILD_PROGRAM QUERY_KERNEL LAUNCH_KERNELS",
    start=0,
)
Frame = IntEnum("Frame", "REPLIES PRINTED BUSY ENDED", start=0)
Argument = IntEnum("Argument", "BUFFER IMAGE NUMBER", start=0)


def u32(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def u64(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def counted(data: bytes) -> bytes:
    return u32(len(data)) + data


def text(words: str) -> bytes:
    return counted(words.encode(errors="surrogateescape") + b"\0")


def status_name(status: int) -> str:
    if status == BAD_REQUEST:
        return "the request is past the agent's limits"
    return _STATUS_NAMES.get(status, f"status {status}")


def error_of(opcode: Opcode, status: int) -> Exception:
    kind = MemoryError if status in _OUT_OF_MEMORY else DriverError
    return kind(f"{opcode.name.lower().replace('_', ' ')} failed: {status_name(status)}")
