"""Bring files into the journal, and correct what was brought in."""
