"""Models and coding agents as planners: their tools, and the conversation with a model."""
