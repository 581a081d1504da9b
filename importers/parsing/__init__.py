"""Parse single values: amounts, times, cards and decisions."""
