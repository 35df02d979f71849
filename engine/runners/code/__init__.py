"""Runs a command whose files an agent may edit, and then its frozen scorer."""
