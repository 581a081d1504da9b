"""The fairness tests of each table."""
