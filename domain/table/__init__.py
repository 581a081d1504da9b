"""The engine of the built-in table. The referee must never import from here.

Start reading at `table.Table`, which accepts or refuses a move. `croupier` then carries it out.

The journal's repository loads a table and an account as the immutable aggregates of `state`. The
engine resumes from those, and its commands return entries to save. It changes in place, since a
copy for each card would slow play.
"""
