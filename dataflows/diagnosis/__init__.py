"""Finds a degraded node from what the recorder heard."""
