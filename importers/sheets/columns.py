"""The kinds of sheet, and Cutcard's names for the columns of each."""

from typing import NamedTuple

NOT_KNOWN = "?"  # In a cell: a hand's actions, or when or by whom one was chosen, are not known.
NONE = "none"  # In a cell: there were no cards or actions. An empty cell may mean "not known".

BOX_FLAGS = ("insurance_declined", "paid_includes_insurance", "stakes_derived")

# Each column's key in the `seeds` of round history.
SEED_COLUMNS = {
    "shuffle_scheme": "scheme",
    "commitment": "commitment",
    "client_seed": "client_seed",
    "nonce": "nonce",
    "server_seed": "server_seed",
}

# Columns of rounds that hold a supplier's own words. They are read only if a mapping names them.
MAPPED_ONLY = ("game", "bet_type")

# In a mapping, this and a tag's name make the column or field that gives that tag's value.
TAG_PREFIX = "tag_"


class SheetKind(NamedTuple):
    name: str  # As messages have it.
    columns: tuple[str, ...]
    required: tuple[str, ...]
    amounts: tuple[str, ...]  # The columns that hold money.
    is_statement: bool = False
    times: tuple[str, ...] = ("time",)  # The columns that hold a time.


ROUNDS = SheetKind(
    name="round history",
    columns=(
        "round", "time", "table", "ruleset", "currency", "dealer", "box", "player", "bet",
        "cards", "actions", "stake", "paid",
        "insurance_stake", "insurance_paid", "pairs_stake", "pairs_paid",
        "source", "shoe", "status", "reason", "box_paid", "other_stake", "other_paid",
        "other_name", "hand", "insurance_declined", "paid_includes_insurance", "dealer_looked",
        "actions_at", "actions_by", "rules", "currency_digits", "stakes_derived",
        *SEED_COLUMNS, "behind", "partial", "unknown", "round_unknown", "tags", *MAPPED_ONLY,
    ),
    required=("round", "currency", "dealer", "box", "player", "bet", "cards", "stake", "paid"),
    amounts=(
        "bet", "stake", "paid", "box_paid", "insurance_stake", "insurance_paid",
        "pairs_stake", "pairs_paid", "other_stake", "other_paid",
    ),
)  # fmt: skip

EXPORTED_WITH_TAGS = tuple(name for name in ROUNDS.columns if name not in MAPPED_ONLY)
EXPORTED = tuple(name for name in EXPORTED_WITH_TAGS if name != "tags")

_STATEMENT_COLUMNS = ("transaction", "time", "player", "type", "amount", "currency", "round")
STATEMENT = SheetKind(
    name="a wallet statement",
    columns=(*_STATEMENT_COLUMNS, "source", "game", "currency_digits", "balance"),
    required=_STATEMENT_COLUMNS,
    amounts=("amount",),
    is_statement=True,
)

# Round history can have all of these columns, so only a mapping that names `win` selects this kind.
_BET_AND_WIN_COLUMNS = ("time", "player", "bet", "win", "currency", "round")
BET_AND_WIN = SheetKind(
    name="a wallet statement with the bet and the win on one row",
    columns=(
        *_BET_AND_WIN_COLUMNS, "transaction", "status", "source", "game", "currency_digits",
        "balance",
    ),
    required=_BET_AND_WIN_COLUMNS,
    amounts=("bet", "win"),
    is_statement=True,
)  # fmt: skip

_HANDS_COLUMNS = (
    "shoe_id", "cards_remaining", "dealer_up", "initial_hand", "dealer_final",
    "player_final", "actions_taken", "win",
)  # fmt: skip
HANDS = SheetKind(
    name="the public hands CSV", columns=_HANDS_COLUMNS, required=_HANDS_COLUMNS, amounts=("win",)
)

_TOTALS_COLUMNS = ("start", "end", "currency", "rounds", "staked", "paid")
TOTALS = SheetKind(
    name="control totals",
    columns=(*_TOTALS_COLUMNS, "table", "source", "currency_digits"),
    required=_TOTALS_COLUMNS,
    amounts=("staked", "paid"),
    times=("start", "end"),
)
KINDS = (ROUNDS, STATEMENT, HANDS, TOTALS)
