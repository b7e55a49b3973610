"""The map of what a heuristic chooses over a grid of shapes."""
