"""The private store: what is secret or has to be erasable, and so cannot be an event."""
