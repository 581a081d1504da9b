"""Keep every projection up with the journal."""
