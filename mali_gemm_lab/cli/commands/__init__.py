"""A module for each command. Its docstring is the help, and it has `add_arguments` and `run`."""
