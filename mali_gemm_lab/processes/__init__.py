"""Supervised child processes: a driver that crashes or hangs takes only its child with it."""
