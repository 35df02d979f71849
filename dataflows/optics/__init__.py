"""Simulated cameras: shapes in, colour and depth out, whichever engine moved the shapes."""
