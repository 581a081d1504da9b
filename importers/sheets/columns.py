"""The columns of each kind of sheet."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

NOT_KNOWN = "?"  # For a hand's actions, or for when or by whom one was chosen.
NONE = "none"  # For cards or actions, where an empty cell would say something else.

# Each with its key in a round's `seeds`.
SEED_COLUMNS = {
    "shuffle_scheme": "scheme",
    "commitment": "commitment",
    "client_seed": "client_seed",
    "nonce": "nonce",
    "server_seed": "server_seed",
}


class Kind(NamedTuple):
    name: str
    columns: tuple[str, ...]
    needed: tuple[str, ...]
    amounts: tuple[str, ...]


ROUNDS = Kind(
    "round history",
    (
        *("round", "time", "table", "ruleset", "currency", "dealer", "box", "player", "bet"),
        *("cards", "actions", "stake", "paid"),
        *("insurance_stake", "insurance_paid", "pairs_stake", "pairs_paid"),
        *("source", "shoe", "status", "reason", "box_paid", "other_stake", "other_paid"),
        *("other_name", "hand", "insurance_declined", "paid_includes_insurance", "dealer_looked"),
        *("actions_at", "actions_by", "rules", "currency_digits", "stakes_derived"),
        *SEED_COLUMNS,
    ),
    ("round", "currency", "dealer", "box", "player", "bet", "cards", "stake", "paid"),
    (
        *("bet", "stake", "paid", "box_paid", "insurance_stake", "insurance_paid"),
        *("pairs_stake", "pairs_paid", "other_stake", "other_paid"),
    ),
)

_OF_A_STATEMENT = ("transaction", "time", "player", "type", "amount", "currency", "round")
STATEMENT = Kind(
    "a wallet statement",
    (*_OF_A_STATEMENT, "source", "game", "currency_digits"),
    _OF_A_STATEMENT,
    ("amount",),
)

_OF_THE_HANDS = (
    *("shoe_id", "cards_remaining", "dealer_up", "initial_hand", "dealer_final"),
    *("player_final", "actions_taken", "win"),
)
HANDS = Kind("the public hands CSV", _OF_THE_HANDS, _OF_THE_HANDS, ("win",))

KINDS = (ROUNDS, STATEMENT, HANDS)


def column_name(heading: object) -> str:
    """`Insurance Stake `, `insurance-stake` and `InsuranceStake` are one name."""
    return _bare(str(heading)[:200])


@lru_cache(maxsize=1024)  # Each row that may be a header is held against every known name.
def _bare(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())
