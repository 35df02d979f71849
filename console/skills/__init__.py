"""The `skills` commands, and the search for a skill to start a campaign from."""
