"""What every view is built on."""
