"""The widgets with which a user chooses something."""
