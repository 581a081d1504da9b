"""Everything that judges: pure functions from recorded events to verdicts and statistics.

This is a second implementation of the rules. It shares no play, scoring or payout code with the
built-in table, so the two can only agree by both being right.

Start reading at `judging.judge_round`. The checks of a round share a `review.Review`, and end in a
`verdict.Verdict`.

    referee    Was a round played and paid by its rules?
    shuffles   Did its cards come from the shuffle or the seeds that were committed to?
    wallet     Did the wallet move the money that the round shows?
    findings   What caused each finding, and what does it leave each player owed?
    fairness   Over many rounds, do a table's cards come as often as chance says?
    evidence   Does a file of evidence prove its round, given only the verifier key?
"""
