"""The built-in suppliers' formats: a module with a `SUPPLIER`, and its ruleset, for each.

Every module here is found by being here, so adding one changes no other file.
"""
