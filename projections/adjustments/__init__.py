"""Adjustments and their lines, as proposed, approved and paid."""
