"""The widgets that show something."""
