"""The robot's side of a conversation."""
