"""Findings, grouped into incidents, with what each player is still owed."""
