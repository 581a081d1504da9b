"""Check that each source has sent all that it should have (docs/feeds.md).

`checks` runs the five checks. Each has a module of its name, and gives `Compared` values.
"""
