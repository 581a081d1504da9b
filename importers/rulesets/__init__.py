"""Read rulesets, and the schedule that says which table played under which."""
