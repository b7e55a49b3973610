"""The supervised child process, in which anything that may crash or hang is run."""
