"""Find families, make their configs, and plan and hash a config for a problem."""
