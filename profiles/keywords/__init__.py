"""A keyword policy over a small pool of sentences: a check of the harness."""
