"""What a mapping file declares about a supplier's layout, and the names that it maps to."""
