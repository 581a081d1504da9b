"""Print results for a person to read."""
