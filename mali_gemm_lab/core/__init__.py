"""The values that every other package passes around. Needs NumPy only."""
