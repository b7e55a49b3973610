"""A view for each notebook, named like it."""
