"""Measure on a device of this machine, in a child process."""
