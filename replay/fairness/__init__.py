"""Sequential statistical tests of a table's cards (docs/fairness.md). They never fault a round.

The null hypothesis is that each card is drawn at random from those not yet seen in its shoe.

    trial       One card that could have had some outcome, such as busting the dealer. Its
                chance is known before it is drawn. For a test of a return, one bet.
    test        The trials of one outcome, with the observed and the expected count.
    block       100 rounds of one table. The tests are analysed after each block.
    e-value     A likelihood ratio, or a lower bound on one, against the null hypothesis. The
                product over blocks has a chance of at most 1 in N of ever reaching N in a
                fair game (Ville's inequality), so analysing it again and again is safe.
    alternative One size of fault that a test looks for. A test has an e-value for each.
    alpha       The 1% risk of any false alarm, which is shared out over books, tables and tests.
    monitor     All the tests of one table under one ruleset.
    restart     A monitor's tests begin again, under a new share of alpha, once an alarm is closed.
    digest      A round, reduced to what the tests need.
    gap         Something that a monitor does not test, since it is not understood.
    exact       Of a trial whose shoe is known. The others are approximate: a fresh shoe is
                assumed, and the odds get a tolerance.
"""
