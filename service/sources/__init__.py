"""Saved sources: the options that each source's files are read with, and when they are due."""
