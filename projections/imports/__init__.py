"""The list of imports."""
