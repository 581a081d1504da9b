"""A sentence for each setting of a ruleset, for the checker, which cannot run `domain.clauses`.

The checker shows a setting that has no sentence here by its name and value.
"""

from domain import clauses
from domain.rules import OPTIONS

# A setting's sentences by its value as JSON spells it, or under "*" for any other value. In a
# sentence, {} stands for the value, and {%} for the value as a percentage.
Sentences = dict[str, str]


def _any(sentence: str) -> Sentences:
    return {"null": "", "*": sentence}


def _flag(when_on: str, when_off: str = "") -> Sentences:
    return {"true": when_on, "false": when_off}


def _each(sentence: str, words: dict[str, str]) -> Sentences:
    return {value: sentence.format(word) for value, word in words.items()}


# By the key of the clause. A clause ends at a sentence that starts with "There is no".
_CLAUSES: dict[str, dict[str, Sentences]] = {
    "decks": {
        "decks": {
            "infinite": "There is no shoe: each card is drawn afresh from 52.",
            "1": "The shoe holds one deck.",
            "*": "The shoe holds {} decks.",
        },
        "cut_card": {
            "0": "It is shuffled before every round.",
            "*": "It is shuffled again once {%} of it is dealt.",
        },
    },
    "unknown_rules": {"unknown_rules": _any("The game has rules that Cutcard does not know: {}.")},
    "limits": {
        "min_bet": _any("The smallest bet is {}."),
        "max_bet": _any("The largest bet is {}."),
    },
    "payout": {
        "blackjack_pays": _any("A win pays 1:1 and a blackjack {}."),
        "ties": {"push": "A tie returns the stake.", "dealer": "The dealer wins every tie."},
    },
    "dealer": {
        "dealer": clauses.DEALER_WORDS,
        "dealer_22": {"busts": "", "pushes": clauses.DEALER_22_WORDS},
    },
    "peek": {
        "peek": {"never": "The dealer does not look for blackjack until all hands are played."}
        | _each("The dealer looks for blackjack before play {}.", clauses.PEEK_WORDS),
        "dealer_blackjack_takes": clauses.BLACKJACK_TAKES_WORDS,
    },
    "insurance": {
        "insurance": {
            "none": "There is no insurance.",
            "extra": "Insurance against an ace costs half the opening bet, on top of it.",
            "from-bet": "Insurance against an ace takes half the bet, and the rest plays on.",
        },
        "insurance_pays": _any("It pays {} if the dealer has blackjack."),
        "insure_blackjack": _flag("", "A blackjack cannot be insured."),
        "insure_for_less": _flag("It may be taken for less than half."),
    },
    "double": {
        "double": {
            "none": "There is no doubling.",
            "any-two": "A hand may double on any first two cards under 21.",
            "*": "A hand may double on first two cards that make a hard {}.",
        },
        "double_after_split": _flag("A split hand may double.", "A split hand may not double."),
        "double_for_less": _flag("A double may add any amount up to the bet."),
    },
    "split": {
        "max_hands": {"1": "There is no splitting.", "*": "A box may split to {} hands."},
        "split": _any("The two cards must have the same {}."),
        "free_split": _flag(
            "A split is free, and each winning hand returns twice the bet.",
            "The new hand has a stake equal to the bet.",
        ),
        "resplit_aces": _flag("Aces may be split again.", "Aces split once."),
        "hit_split_aces": _flag("Split aces play on.", "Split aces get one card each."),
    },
    "free_bets": {
        "free_bets": {"null": ""},
        "free_bets.double": {
            "none": "",
            "any-two": "Any double is made with a free wager, which pays winnings only.",
            "*": "A double on a hard {} is made with a free wager, which pays winnings only.",
        },
        "free_bets.split": {"none": ""}
        | _each(
            "{} is made with a free wager, which pays winnings only.",
            {"all": "Any split", "all-but-tens": "A split of any pair but tens"},
        ),
    },
    "surrender": {
        "surrender": {
            "none": "There is no surrender.",
            "late": "As its first decision, a box may give up its hand for half the stake back.",
        }
    },
    "charlie": {
        "charlie": {"null": ""},
        "charlie.cards": _any("A hand of {} cards that is not bust is a Charlie."),
        "charlie.pays": _any("It stops and wins {}."),
        "charlie.beats_blackjack": _flag(
            "It beats a dealer's blackjack.", "It loses to a dealer's blackjack."
        ),
    },
    "pairs": {
        "pairs": {"null": ""},
        "pairs.perfect": _any("Perfect Pairs pays {} for two cards of the same rank and suit."),
        "pairs.coloured": _any("The same rank and colour pays {}."),
        "pairs.mixed": _any("The same rank in different colours pays {}."),
    },
    "side_bets": {"side_bets.blackjack_pushes": _flag("A blackjack on its box returns it.")},
    "rounding": {
        "rounding": _each(
            "Winnings that fall between two of the currency's smallest units round {}.",
            clauses.ROUNDING_WORDS,
        )
    },
    "expected_rtp": {"expected_rtp": _any("The main bet is stated to return {%} under best play.")},
    # These say nothing of how a round is played or paid.
    "table": dict.fromkeys(("name", "boxes", "table_currency"), _any("")),
}


def rule_words() -> list[dict[str, Sentences]]:
    """Return each clause's settings with their sentences, those of `OPTIONS` included."""
    words = {key: dict(settings) for key, settings in _CLAUSES.items()}
    for setting, option in OPTIONS.items():
        if option.sentence:
            words.setdefault(option.clause, {})[setting] = _flag(option.sentence, option.when_off)
    return list(words.values())
