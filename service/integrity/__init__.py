"""Prove that the journal is unchanged, and that the views follow from it."""
