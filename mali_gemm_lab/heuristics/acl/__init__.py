"""ACL's built-in rules: its targets, how it chains its decisions, and its quirks."""
