"""The inbox: a folder for each source, whose files are imported as they land (docs/inbox.md)."""
