"""Build OpenCL programs on request. Runs on Debian's arm64 Python, so it uses ctypes alone.

A request is a line of JSON on stdin, and so is each reply on stdout. Mesa's report goes to stderr.
"""

import json
import os
import sys
from ctypes import CDLL, byref, c_char_p, c_size_t, c_uint64, c_void_p, create_string_buffer
from typing import Any

_GPU = 4
_DRIVER_VERSION, _KERNEL_NAMES, _BUILD_LOG = 0x102D, 0x1168, 0x1183
_FULLY_BUFFERED = 0


def _text(query: Any, *arguments: object) -> str:
    size = c_size_t()
    query(*arguments, c_size_t(0), None, byref(size))
    text = create_string_buffer(size.value + 1)
    query(*arguments, size, text, None)
    return text.value.decode(errors="replace")


def serve() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # Mesa prints its report a word at a time, and system calls are slow under emulation.
    libc = CDLL(None)
    libc.setvbuf(c_void_p.in_dll(libc, "stderr"), None, _FULLY_BUFFERED, c_size_t(0))

    cl, platform, device = CDLL("libOpenCL.so.1"), c_void_p(), c_void_p()
    cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = c_void_p
    cl.clGetPlatformIDs(1, byref(platform), None)
    if cl.clGetDeviceIDs(platform, c_uint64(_GPU), 1, byref(device), None):
        sys.exit("Mesa offers no mock device")
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    libc.fflush(None)
    print(json.dumps({"version": _text(cl.clGetDeviceInfo, device, _DRIVER_VERSION)}), file=replies)

    for line in sys.stdin.buffer:
        request = json.loads(line)
        source = c_char_p(request["source"].encode())
        program = c_void_p(cl.clCreateProgramWithSource(context, 1, byref(source), None, None))
        error = cl.clBuildProgram(program, 0, None, request["options"].encode(), None, None)
        libc.fflush(None)
        reply = {
            "error": error,
            "log": _text(cl.clGetProgramBuildInfo, program, device, _BUILD_LOG),
            "kernels": _text(cl.clGetProgramInfo, program, _KERNEL_NAMES).split(";"),
        }
        cl.clReleaseProgram(program)
        print(json.dumps(reply), file=replies)


if __name__ == "__main__":
    serve()
