"""A ruleset in plain words. Findings cite these clauses by key."""

from functools import lru_cache

from domain.rules import OPTIONS, Ruleset, SideBet
from domain.side_bets import kind_of
from domain.words import join_with_and

DEALER_WORDS = {
    "stand-17": "The dealer draws to 16 and stands on every 17, soft ones too.",
    "hit-soft-17": "The dealer draws to 16 and on a soft 17, and stands on anything higher.",
    "match-best-hand": (
        "The dealer draws until he equals or beats the player's best hand that is not bust, "
        "or busts."
    ),
}
PEEK_WORDS = {
    "when-insured": "when a box is insured",
    "ace": "when he shows an ace",
    "ace-or-ten": "when he shows an ace or a ten-value card",
}
BLACKJACK_TAKES_WORDS = {
    "all": "A dealer's blackjack takes every stake in full, doubles and splits included.",
    "opening-bet": (
        "A dealer's blackjack takes each box's opening bet, which is on hand 1. "
        "Other stakes come back unless their hand is bust."
    ),
}
DEALER_22_WORDS = (
    "A dealer's 22 pushes every hand that waited for him. A blackjack or a Charlie still wins."
)
ROUNDING_WORDS = {"down": "down", "half-up": "to the nearest, halves up", "up": "up"}


@lru_cache(maxsize=64)
def clauses(rules: Ruleset) -> dict[str, str]:
    """Return the text of every clause by its key, in the order in which a round meets them."""
    texts = _without_options(rules)
    for setting, option in OPTIONS.items():
        text = texts.get(option.clause, "")
        sentence = option.sentence if getattr(rules, setting) else option.when_off
        # An option says nothing where the game lacks the very thing that it changes.
        if sentence and not text.startswith("There is no "):
            texts[option.clause] = f"{text} {sentence}".strip()
    return texts


def _without_options(rules: Ruleset) -> dict[str, str]:
    return {
        "decks": _decks(rules),
        **_unknown_rules(rules),
        "boxes": _boxes(rules),
        "limits": _limits(rules),
        "deal": (
            "Each box with a bet gets a card, from box 1, then the dealer his hole card, "
            "each box a second card, and the dealer his up card."
        ),
        "count": (
            "Picture cards count 10. An ace counts 11 while the hand stays at 21 or less, "
            "otherwise 1. Over 21 is bust, and loses whatever the dealer does."
        ),
        "blackjack": (
            "An ace and a ten-value card as the first two cards of a hand that was not split "
            "is blackjack. It beats every other 21."
        ),
        "pairs": _pairs(rules),
        **{bet.setting: _side_bet(bet) for bet in rules.side_bets},
        "insurance": _insurance(rules),
        "even_money": "",  # Holds the place of its option's text.
        "peek": (
            "The dealer does not look for blackjack until all hands are played."
            if rules.peek == "never"
            else f"The dealer looks at his hole card before play {PEEK_WORDS[rules.peek]}. "
            "If he has blackjack the round ends there."
        ),
        "turn": (
            "Boxes and their hands play in order. A hand may hit as often as it likes below 21. "
            "At 21 or more, play moves on by itself."
        ),
        **_charlie(rules),
        "double": _double(rules),
        "split": _split(rules),
        **_free_bets(rules),
        "surrender": (
            "There is no surrender."
            if rules.surrender == "none"
            else "As its first decision, a box may give up its hand for half the stake back."
        ),
        "cash_out": "",
        "dealer": f"{DEALER_WORDS[rules.dealer]} When no hand depends on him he need not draw.",
        **({"dealer_22": DEALER_22_WORDS} if rules.dealer_22 == "pushes" else {}),
        "dealer_blackjack_takes": BLACKJACK_TAKES_WORDS[rules.dealer_blackjack_takes],
        "payout": (
            f"A win pays 1:1 and a blackjack {rules.blackjack_pays}. "
            + (
                "Equal totals push, as does blackjack against blackjack."
                if rules.ties == "push"
                else "The dealer wins every tie, blackjack against blackjack included."
            )
        ),
        "rounding": (
            "Winnings and half-stakes that fall between two minor units round "
            f"{ROUNDING_WORDS[rules.rounding]}."
        ),
        "void": (
            "In a void round, pairs once dealt, bust and surrendered hands, and insurance after "
            "the dealer has looked are settled. Every other bet is returned."
            + (
                " Even money, and a side bet that its cards have decided, may be settled instead."
                if rules.even_money or rules.side_bets
                else ""
            )
        ),
    }


def _decks(rules: Ruleset) -> str:
    if rules.deck_count is None:
        return "Each card is drawn afresh from 52, so any card may come any number of times."
    decks = "one deck" if rules.decks == 1 else f"{rules.decks} decks"
    if not rules.cut_card:
        return f"The shoe holds {decks}, shuffled before every round."
    share = f"{(rules.cut_card * 100).normalize():f}%"
    return f"The shoe holds {decks}, shuffled again once {share} of it is dealt."


def _unknown_rules(rules: Ruleset) -> dict[str, str]:
    if rules.unknown_rules is None:
        return {}
    return {
        "unknown_rules": (
            f"The game has rules that Cutcard does not know: {rules.unknown_rules}. "
            "Its play and its payments are not judged."
        )
    }


def _boxes(rules: Ruleset) -> str:
    if rules.shared_hand:
        return "Each player has a box of their own."
    if rules.boxes == 1:
        return "There is one box."
    return f"Bets go on boxes 1 to {rules.boxes}, and may be changed until the deal."


def _limits(rules: Ruleset) -> str:
    limits = [
        f"The {word} bet is {limit:f}."
        for word, limit in (("smallest", rules.min_bet), ("largest", rules.max_bet))
        if limit is not None
    ]
    if limits or rules.zero_bets:
        return " ".join(limits)
    return "A bet may be of any size above nothing."


def _pairs(rules: Ruleset) -> str:
    if rules.pairs is None:
        return "There is no Perfect Pairs side bet."
    return (
        "Perfect Pairs is a side bet of any size on the first two cards of a box with a main bet. "
        f"The same rank and suit pays {rules.pairs.perfect}, the same rank and colour "
        f"{rules.pairs.coloured}, and the same rank in different colours {rules.pairs.mixed}."
    )


def _side_bet(bet: SideBet) -> str:
    kind, pays = kind_of(bet), dict(bet.pays)
    paytable = [
        f"{pays[name]} for {words}" for name, words in kind.outcomes.items() if name in pays
    ]
    sentences = [
        f"{bet.name} is a side bet on {kind.looks_at}.",
        f"It pays {join_with_and(paytable)}, and only the best of these.",
    ]
    if kind.uses_dealers_hand:
        sentences.append("While it is live, the dealer has to play his hand out.")
    if bet.blackjack_pushes:
        sentences.append("A blackjack on its box returns it.")
    return " ".join(sentences)


def _charlie(rules: Ruleset) -> dict[str, str]:
    if (charlie := rules.charlie) is None:
        return {}
    against = "even against" if charlie.beats_blackjack else "but loses to"
    return {
        "charlie": (
            f"A hand of {charlie.cards} cards that is not bust is a Charlie, after a split too. "
            f"It stops and wins {charlie.pays}, {against} a dealer's blackjack."
        )
    }


def _insurance(rules: Ruleset) -> str:
    if rules.insurance == "none":
        return "There is no insurance."
    offered = "" if rules.insure_blackjack else ", but not to a box holding blackjack"
    half = "any amount up to half" if rules.insure_for_less else "half"
    cost = (
        f"It costs {half} the opening bet, on top of it,"
        if rules.insurance == "extra"
        else f"{half.capitalize()} the bet is set aside for it while the rest plays on,"
    )
    return (
        f"Insurance is offered when the up card is an ace{offered}. "
        f"{cost} and it pays {rules.insurance_pays} if the dealer has blackjack."
    )


def _double(rules: Ruleset) -> str:
    if rules.double == "none":
        return "There is no doubling."
    cards = "any first two cards under 21"
    if rules.double != "any-two":
        cards = f"first two cards that make a hard {_totals_in_words(rules.double)}"
    less = " It may add any amount up to the bet." if rules.double_for_less else ""
    return (
        f"A hand may double its stake on {cards}, for exactly one more card.{less} "
        f"A split hand may{'' if rules.double_after_split else ' not'} double."
    )


def _free_bets(rules: Ruleset) -> dict[str, str]:
    if (free := rules.free_bets) is None:
        return {}
    moves = []
    if free.double != "none":
        is_any = free.double == "any-two"
        moves.append(
            "a double" if is_any else f"a double on a hard {_totals_in_words(free.double)}"
        )
    if free.split != "none":
        moves.append("a split" if free.split == "all" else "a split of any pair but tens")
    return {
        "free_bets": (
            f"The house makes {join_with_and(moves)} with a free wager of the bet's size. "
            "A free wager wins that size, and returns nothing else."
        )
    }


def _totals_in_words(totals: str) -> str:
    low, high = map(int, totals.split("-"))
    short_ranges = (f"{low}", f"{low} or {high}", f"{low}, {low + 1} or {high}")
    return short_ranges[high - low] if high - low < len(short_ranges) else f"{low} to {high}"


def _split(rules: Ruleset) -> str:
    if rules.max_hands == 1:
        return "There is no splitting."
    cost = (
        "free of charge, and each winning hand returns twice the bet"
        if rules.free_split
        else "for a second stake equal to the bet"
    )
    return (
        f"Two cards of the same {rules.split} may be split, up to {rules.max_hands} hands, {cost}. "
        f"Aces {'may be split again' if rules.resplit_aces else 'split once'}, and "
        f"{'play on like other hands' if rules.hit_split_aces else 'get one card each'}."
    )
