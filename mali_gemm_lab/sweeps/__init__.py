"""Measure many points: which ones, in what order, and where."""
