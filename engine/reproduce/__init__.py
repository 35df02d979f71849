"""Checking a README: what it says, a plan, a runner for it, and what counts as reproduced."""
