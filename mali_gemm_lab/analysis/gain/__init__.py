"""How much faster a model gets. Every total and sentence about that comes from here."""
