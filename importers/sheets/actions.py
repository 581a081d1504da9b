"""Read a hand's actions from its row. An empty cell may mean "none" or "not known"."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from domain.scoring import is_two_card_21
from importers.parsing.play import read_actions
from importers.sheets.cells import RowError, read_cell
from importers.sheets.columns import NONE, NOT_KNOWN
from importers.sheets.data_row import DataRow
from importers.sheets.grid import text_of


def read_hand_actions(row: DataRow, *, empty_is_none: bool) -> list[Any] | None:
    """Return the row's actions as round history has them, or None if they are not known."""
    written = row.text("actions").lower()
    if written == NONE or (not written and empty_is_none):
        return []
    if written in ("", NOT_KNOWN):
        return None
    actions = read_cell(row, "actions", lambda cell: read_actions(text_of(cell)))
    if not actions or not ("actions_at" in row.fields or "actions_by" in row.fields):
        return actions
    times = _entry_for_each_action(row, "actions_at", len(actions))
    choosers = _entry_for_each_action(row, "actions_by", len(actions))
    return [
        {"action": action, "at": at, "by": by}
        for action, at, by in zip(actions, times, choosers, strict=True)
    ]


def empty_means_none(cards: Sequence[str], dealer: Sequence[str], round_has_actions: bool) -> bool:
    """Whether an empty `actions` cell says that the hand made none, and not that none are known."""
    if len(cards) != 2:
        return len(cards) < 2
    return round_has_actions or is_two_card_21(cards) or is_two_card_21(dealer[:2])


def may_be_even_money(cards: Sequence[str], dealer: Sequence[str], bet: dict[str, Any]) -> bool:
    """Whether a blackjack against an ace was paid 1:1, so that it may have made a decision."""
    if not (dealer and dealer[0][0] == "A" and is_two_card_21(cards)):
        return False
    return Decimal(bet.get("paid", 0)) == 2 * Decimal(bet.get("stake", 0)) > 0


def _entry_for_each_action(row: DataRow, column: str, actions: int) -> list[str | None]:
    words = row.text(column).split() or [NOT_KNOWN] * actions
    if len(words) != actions:
        raise RowError(row, column, f"needs one entry for each action, or {NOT_KNOWN} in its place")
    return [None if word == NOT_KNOWN else word for word in words]
