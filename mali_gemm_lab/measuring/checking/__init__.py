"""Prove with NumPy that a kernel is right before any of its times count."""
