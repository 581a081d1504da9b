"""Read models. All of them can be thrown away and derived again from the journal."""
