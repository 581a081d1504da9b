"""Judge one round: was it played and paid by its rules?

Each finding cites a clause of `domain.clauses` by its key. The clauses are judged in these modules:

    order        deal, turn and peek, by the order of events (at the built-in table only)
    decisions    turn, double, surrender, even_money, cash_out, charlie and peek, by what a hand did
    splits       split
    dealer       dealer
    stakes       boxes and limits, and the price of a double or a split
    main_bet     payout, dealer_22, dealer_blackjack_takes and void, and what each above pays
    free_bets    free_bets
    insurance    insurance
    side_bets    pairs, and each named side bet
    card_count   decks
    shared_hand  shared_hand
    unknown      unknown_rules, and a source's words that were not understood
    assumed      assumed

`replay.arithmetic` applies the clause on rounding, and `domain.scoring` that on the count.

`referee.judge` runs them all, most of them through `play`. Before them, `hands` reads each box's
hands. After them, `debts` adds up what is owed, and `citing` gives each finding its clause and id.
`steps` and `choices` judge nothing: they describe a round for its replay.

`bearing` says when a setting cannot matter to a round. A check that reads one of its settings in a
new place has to be allowed for there.
"""
