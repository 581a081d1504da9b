"""Disputes, cases, adjustments and accepted findings."""
