"""The screens that the number keys open."""
