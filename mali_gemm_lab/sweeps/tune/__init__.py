"""Search for the fastest configs within a time budget."""
