"""The built-in suppliers' formats: a module with a `SUPPLIER`, and its ruleset, for each.

The modules of this package are discovered automatically, so adding one changes no other file.
"""
