"""OpenCL's numbers by name, for code that reaches a driver without pyopencl."""

from pyopencl import device_info, platform_info, status_code

__all__ = ["device_info", "platform_info", "status_code"]
