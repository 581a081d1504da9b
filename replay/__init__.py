"""The referee: pure functions from a round's events to its verdict.

This is a second implementation of the rules. It shares no play, scoring or payout code with the
built-in table, so the two can only agree by both being right.
"""
