"""What families share: the registry, kernel source, launch grids and packed operands."""
