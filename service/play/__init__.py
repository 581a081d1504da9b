"""Play at the built-in table."""
