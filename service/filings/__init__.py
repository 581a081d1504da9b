"""Reports that were filed: marking them, comparing them with today's, and restating them."""
