"""The `traces` commands, and the cap on what a run records."""
