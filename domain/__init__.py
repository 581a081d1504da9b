"""Cards, money, rulesets, events and the built-in table. No I/O, clock or randomness."""
