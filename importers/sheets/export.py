"""Turn a round into the rows of a sheet, with all that it takes to read it back the same."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import chain, zip_longest
from typing import Any

from domain.tags import tag_text
from importers.history.fast_load import Data
from importers.reading import Cell
from importers.sheets.actions import empty_means_none, may_be_even_money
from importers.sheets.columns import BOX_FLAGS, NONE, NOT_KNOWN, ROUNDS, SEED_COLUMNS

_PLAIN_SEED = re.compile(r"\w[\w-]*", re.ASCII)
_ACTION_COLUMNS = {"action": "actions", "at": "actions_at", "by": "actions_by"}


def rows_of(history: Data, columns: Sequence[str]) -> list[list[Cell]]:
    """Return the cells under some columns for a round, given as it is written in JSON.

    The rows of a bet behind have no cards, so that each card and each amount is there once.
    """
    is_settled = "status" not in history
    has_actions = any(hand.get("actions") for box in history["boxes"] for hand in box["hands"])
    round_columns = _round_columns(history, is_settled)
    rows = []
    for box in chain.from_iterable(map(_with_bets_behind, history["boxes"])):
        on_every_row = round_columns | _box_columns(box)
        on_every_row["tags"] = tag_text(box.get("tags") or history.get("tags", {}))
        hands_and_bets = zip_longest(box["hands"], box.get("other_bets", ()))
        for number, (hand, other_bet) in enumerate(hands_and_bets, 1):
            row = on_every_row | _bet_columns("other", other_bet)
            if number == 1:
                row |= _first_row_columns(box)
            if hand:
                row |= hand | {"hand": number}
            if hand and "cards" in hand:
                row["cards"] = _cards_text(hand["cards"], is_settled)
                row |= _action_columns(hand, history["dealer"], has_actions)
            rows.append([_cell(column, row.get(column)) for column in columns])
    return rows


def _with_bets_behind(box: Data) -> list[Data]:
    behind = (bet | {"box": box["box"], "behind": True} for bet in box.get("behind", ()))
    return [box | {"behind": None}, *behind]


def _round_columns(history: Data, is_settled: bool) -> Data:
    columns = history | {"dealer": _cards_text(history["dealer"], is_settled)}
    columns |= {"unknown": None, "round_unknown": _unknown_text(history)}
    if "rules" in history:
        columns["rules"] = json.dumps(history["rules"])
    if seeds := history.get("seeds"):
        for column, key in SEED_COLUMNS.items():
            if key in seeds:
                columns[column] = _seed_text(str(seeds[key]))
    return columns


def _box_columns(box: Data) -> Data:
    keys = "box", "player", "bet", "currency", "behind"
    columns: Data = {key: box[key] for key in keys if key in box}
    if "currency" in box:
        columns["currency_digits"] = box.get("currency_digits")
    return columns


def _first_row_columns(box: Data) -> Data:
    """Return the columns that are written on a box's first row alone."""
    return {
        **{flag: box.get(flag) for flag in BOX_FLAGS},
        "box_paid": box.get("paid"),
        "unknown": _unknown_text(box),
        **_bet_columns("insurance", box.get("insurance")),
        **_bet_columns("pairs", box.get("pairs")),
    }


def _unknown_text(part: Data) -> str | None:
    return json.dumps(part["unknown"], ensure_ascii=False) if "unknown" in part else None


def _bet_columns(name: str, bet: Data | None) -> Data:
    return {f"{name}_{key}": value for key, value in (bet or {}).items()}


def _action_columns(hand: Data, dealer: list[str], round_has_actions: bool) -> Data:
    if "actions" not in hand:
        return {"actions": NOT_KNOWN}
    if not hand["actions"]:
        reads_as_none = empty_means_none(hand["cards"], dealer, round_has_actions)
        can_be_empty = reads_as_none and not may_be_even_money(hand["cards"], dealer, hand)
        return {"actions": "" if can_be_empty else NONE}
    decisions = [
        action if isinstance(action, dict) else {"action": action} for action in hand["actions"]
    ]
    return {
        column: " ".join(decision.get(key, NOT_KNOWN) for decision in decisions)
        for key, column in _ACTION_COLUMNS.items()
        if any(key in decision for decision in decisions)
    }


def _cards_text(cards: list[str], is_settled: bool) -> str:
    return " ".join(cards) or (NONE if is_settled else "")


def _seed_text(seed: str) -> str:
    """Put any seed but a plain one in quotes, since cells are trimmed when they are read."""
    return seed if _PLAIN_SEED.fullmatch(seed) else json.dumps(seed)


def _cell(column: str, value: Any) -> Cell:
    if value is None:
        return ""
    if column in ROUNDS.amounts or column in ("box", "hand"):
        return Decimal(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
