"""Watches a campaign's jobs for degraded nodes, and restarts them."""
