"""Build OpenCL programs on request. Runs on Debian's arm64 Python, so it uses ctypes alone.

Requests and replies are JSON, framed as in processes/messages.py. The first request is empty, and
its reply gives the version. Mesa's report goes to stderr.
"""

import json
import os
import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_uint64, c_void_p, create_string_buffer
from typing import Any

_GPU = 4
_DRIVER_VERSION, _KERNEL_NAMES, _BUILD_LOG = 0x102D, 0x1168, 0x1183
_FULLY_BUFFERED = 0
_PR_SET_PDEATHSIG, _SIGKILL = 1, 9
_LENGTH_BYTES = 8


def _text(query: Any, *arguments: object) -> str:
    size = c_size_t()
    query(*arguments, c_size_t(0), None, byref(size))
    text = create_string_buffer(size.value + 1)
    query(*arguments, size, text, None)
    return text.value.decode(errors="replace")


def serve_requests(answer: Any) -> None:
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(0), "wb") as replies:
        while head := requests.read(_LENGTH_BYTES):
            request = json.loads(requests.read(int.from_bytes(head, "little")))
            reply = json.dumps(answer(request)).encode()
            replies.write(len(reply).to_bytes(_LENGTH_BYTES, "little") + reply)
            replies.flush()


def serve() -> None:
    libc = CDLL(None)
    libc.prctl(_PR_SET_PDEATHSIG, _SIGKILL)
    # Mesa prints its report a word at a time, and system calls are slow under emulation.
    libc.setvbuf(c_void_p.in_dll(libc, "stderr"), None, _FULLY_BUFFERED, c_size_t(0))

    cl, platform, device = CDLL("libOpenCL.so.1"), c_void_p(), c_void_p()
    cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = c_void_p
    cl.clGetPlatformIDs(1, byref(platform), None)
    if cl.clGetDeviceIDs(platform, c_uint64(_GPU), 1, byref(device), None):
        sys.exit("Mesa offers no mock device")
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    libc.fflush(None)

    def answer(request: dict[str, str]) -> dict[str, object]:
        if not request:
            return {"version": _text(cl.clGetDeviceInfo, device, _DRIVER_VERSION)}
        source = c_char_p(request["source"].encode())
        program = c_void_p(cl.clCreateProgramWithSource(context, 1, byref(source), None, None))
        error = cl.clBuildProgram(program, 0, None, request["options"].encode(), None, None)
        libc.fflush(None)
        reply: dict[str, object] = {
            "error": error,
            "log": _text(cl.clGetProgramBuildInfo, program, device, _BUILD_LOG),
            "kernels": _text(cl.clGetProgramInfo, program, _KERNEL_NAMES).split(";"),
        }
        cl.clReleaseProgram(program)
        return reply

    serve_requests(answer)


if __name__ == "__main__":
    serve()
