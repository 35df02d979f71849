"""Runs an agent's code as a node: in a sandbox, behind a relay of its declared ports."""
