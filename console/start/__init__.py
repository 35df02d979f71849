"""The start screen and `benchside runs`: which profiles and runs there are."""
