"""Explain findings: their cause, and what they leave each player owed."""
