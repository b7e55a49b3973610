"""Find out why a device does or does not work, and set one up where none does."""
