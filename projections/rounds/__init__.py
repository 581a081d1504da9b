"""Each round with its verdict, for lists and counts."""
