"""A run as a report, and as tables."""
