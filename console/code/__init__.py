"""Code that an agent wrote."""
