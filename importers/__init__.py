"""Outside records to events, and back."""
