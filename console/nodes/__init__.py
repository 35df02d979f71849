"""The `nodes` commands: list, show and start nodes."""
