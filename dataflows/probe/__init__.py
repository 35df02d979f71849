"""Measures and decodes the messages of any topic. It imports no dora."""
