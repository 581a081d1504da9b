"""A round as rows of the sheet form, with all that it takes to read it back the same."""

import json
import re
from decimal import Decimal
from itertools import zip_longest
from typing import Any

from importers.reading import Cell
from importers.sheets.columns import NONE, NOT_KNOWN, ROUNDS, SEED_COLUMNS
from importers.sheets.rounds import blank_means_none, may_be_even_money

Data = dict[str, Any]


def rows_of(history: Data) -> list[list[Cell]]:
    """`history` is a round as it is written in JSON."""
    is_settled = "status" not in history
    round_ = history | {"dealer": _cards(history["dealer"], is_settled)}
    if "rules" in history:
        round_["rules"] = json.dumps(history["rules"])
    if seeds := history.get("seeds"):
        round_ |= {
            name: _seed(str(seeds[key])) for name, key in SEED_COLUMNS.items() if key in seeds
        }
    has_actions = any(hand.get("actions") for box in history["boxes"] for hand in box["hands"])
    rows = []
    for box in history["boxes"]:
        common = round_ | {
            key: box[key] for key in ("box", "player", "bet", "currency") if key in box
        }
        if "currency" in box:
            common["currency_digits"] = box.get("currency_digits")
        flags = "insurance_declined", "paid_includes_insurance", "stakes_derived"
        first = {key: box.get(key) for key in flags}
        first |= {
            "box_paid": box.get("paid"),
            **_bet("insurance", box.get("insurance")),
            **_bet("pairs", box.get("pairs")),
        }
        for number, (hand, other) in enumerate(
            zip_longest(box["hands"], box.get("other_bets", ())), 1
        ):
            row = common | (first if number == 1 else {}) | _bet("other", other)
            if hand:
                row |= hand | {"hand": number, "cards": _cards(hand["cards"], is_settled)}
                row |= _actions(hand, history["dealer"], has_actions)
            rows.append([_cell(name, row.get(name)) for name in ROUNDS.columns])
    return rows


def _cards(cards: list[str], is_settled: bool) -> str:
    return " ".join(cards) or (NONE if is_settled else "")


def _seed(text: str) -> str:
    """A sheet's reader trims its cells, so any seed but a plain one goes in quotes."""
    return text if re.fullmatch(r"\w[\w-]*", text, re.ASCII) else json.dumps(text)


def _bet(name: str, bet: Data | None) -> Data:
    return {f"{name}_{key}": value for key, value in (bet or {}).items()}


def _actions(hand: Data, dealer: list[str], round_has_actions: bool) -> Data:
    if not hand.get("actions"):
        is_none = "actions" in hand
        is_plain = blank_means_none(hand["cards"], dealer, round_has_actions) and is_none
        is_plain = is_plain and not may_be_even_money(hand["cards"], dealer, hand)
        return {"actions": "" if is_plain else NONE if is_none else NOT_KNOWN}
    decisions = [x if isinstance(x, dict) else {"action": x} for x in hand["actions"]]
    columns = {"action": "actions", "at": "actions_at", "by": "actions_by"}
    return {
        column: " ".join(decision.get(key, NOT_KNOWN) for decision in decisions)
        for key, column in columns.items()
        if any(key in decision for decision in decisions)
    }


def _cell(column: str, value: Any) -> Cell:
    if value is None:
        return ""
    if column in ROUNDS.amounts or column in ("box", "hand"):
        return Decimal(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
