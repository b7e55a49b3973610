"""Check and time plans on any `Executor`. Nothing here knows where a kernel runs."""
