"""One module for each supplier, with a `SUPPLIER` by which it is found, and its ruleset."""
