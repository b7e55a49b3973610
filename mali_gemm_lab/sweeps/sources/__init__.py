"""Where a view's times come from: a device of this machine, or a recorded sweep."""
