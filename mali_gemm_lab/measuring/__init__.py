"""Check and time plans on any device, through an `Executor`. Nothing here knows OpenCL."""
