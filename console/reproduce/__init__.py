"""Checking a README's claims."""
