"""Read a supplier's own layout, by a mapping that the user writes."""
