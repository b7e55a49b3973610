"""Figures from Mesa's Mali compiler, which builds for a mock GPU and needs no board."""
