"""A module for each view, named after the `lab.widgets` function that its notebook calls."""
