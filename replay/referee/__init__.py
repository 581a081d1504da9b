"""Judge one round: was it played and paid by its rules?

Each finding cites a clause of `domain.clauses` by its key. The clauses are judged in these modules:

    order        deal, turn and peek, by the order of events (at the built-in table only)
    decisions    turn, double, surrender, even_money, charlie and peek, by what each hand did
    splits       split
    dealer       dealer
    stakes       boxes and limits, and the price of a double or a split
    main_bet     payout, dealer_blackjack_takes and void, and what each of the above pays
    insurance    insurance
    side_bets    pairs, and each named side bet
    card_count   decks

`replay.arithmetic` applies the clause on rounding, and `domain.scoring` that on the count.

`referee.judge` runs them all. Before them, `hands` reads each box's hands. After them, `debts` adds
up what is owed, and `citing` gives each finding its clause and id. `steps` and `choices` judge
nothing: they describe a round for its replay.
"""
