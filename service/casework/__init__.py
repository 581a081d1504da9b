"""Disputes, adjustments and accepted findings."""
