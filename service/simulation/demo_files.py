"""Write the files that the demo's supplier sends: its history, its totals and its statement."""

import csv
import json
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from domain.times import format_time
from importers.history.json_format import history_json
from service.core.home import now


def write_history(path: Path, records: Sequence[RoundRecord], rules: Ruleset) -> Path:
    """Write the rounds as round history, one to a line."""
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(history_json(record, rules)) + "\n" for record in records)
    return path


def day_of(record: RoundRecord) -> datetime:
    """Return the start of the round's day."""
    return (record.time or now()).replace(hour=0, minute=0, second=0, microsecond=0)


def write_totals(path: Path, records: Sequence[RoundRecord]) -> Path:
    """Write the supplier's control totals for each day, in the currency of its own tables."""
    source, currency = records[0].source, records[0].boxes[0].currency
    with path.open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(("start", "end", "currency", "rounds", "staked", "paid", "source"))
        for day, of_day in groupby(sorted(records, key=day_of), day_of):
            rounds = [
                [box for box in record.bettors if box.currency == currency] for record in of_day
            ]
            staked = sum(box.staked_in_all for boxes in rounds for box in boxes)
            paid = sum(box.paid_in_all for boxes in rounds for box in boxes)
            period = format_time(day), format_time(day + timedelta(1))
            money = currency.format(staked), currency.format(paid)
            sheet.writerow((*period, currency.code, sum(map(bool, rounds)), *money, source))
    return path


def write_statement(
    path: Path, records: Sequence[RoundRecord], players: Sequence[str], test_account: str
) -> Path:
    """Write the wallet's statement for these rounds. Now and then it takes a bet twice."""
    start = records[0].time or now()
    rows = [(start - timedelta(hours=1), player, "deposit", 200_000, "") for player in players]
    for number, record in enumerate(records, 1):
        for box in record.bettors:
            staked, paid = box.staked_in_all, box.paid_in_all
            twice = number % 300 == 0 and box is record.boxes[0]
            moves = [("bet", staked)] * (1 + twice) + [("win", paid)] * bool(paid)
            at = record.time or start
            rows += [(at, box.player, type_, amount, record.round) for type_, amount in moves]
    rows += [(start, players[0], "bonus", 2_000, ""), (start, test_account, "deposit", 10_000, "")]
    source, currency = records[0].source, records[0].boxes[0].currency
    with path.open("w", encoding="utf-8", newline="") as file:
        sheet = csv.writer(file)
        sheet.writerow(
            ("transaction", "time", "player", "type", "amount", "currency", "round", "source")
        )
        for number, (at, player, type_, amount, round_id) in enumerate(rows, 1):
            time, money = format_time(at), currency.format(amount)
            sheet.writerow(
                (f"w-{number}", time, player, type_, money, currency.code, round_id, source)
            )
    return path
