"""The append-only store of events, on `eventsourcing`."""
