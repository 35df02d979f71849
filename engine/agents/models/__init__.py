"""A language model as the planner."""
