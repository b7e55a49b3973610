"""Phones and boards that have no Python. A small agent on the device carries out the plans."""
