"""Read values as people and programs write them. A value with two readings is never guessed."""
