"""The `cutcard` command."""
