"""Apply one batch of events to the views.

The rows must not depend on where batches happen to end, or a rebuild would give other rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, bindparam, delete, select

from domain import events as e
from domain.errors import DamagedJournalError
from domain.fold import opening_of
from domain.streams import ROUND_PREFIX
from domain.times import to_microseconds
from journal.journal import Journal, Run
from projections import tables as t
from projections.ledger import Holder, Postings, cashier_postings, round_postings
from replay.card_count import Excess, Tally, cards_shown, count_cards
from replay.referee import Judgement, judge

_KEYS_PER_QUERY = 500

_decode_excess = msgspec.json.Decoder(list[Excess]).decode
_decode_tally = msgspec.json.Decoder(Tally).decode


def read_excess(shoe: str | None, stored: str | None) -> list[Excess] | None:
    """A round's part in the count of its shoe, or None if it names no shoe."""
    return None if shoe is None else _decode_excess(stored or "[]")


class _Round(msgspec.Struct):
    position: int
    events: list[e.Event]
    projected: int = 0  # How many of the events were in earlier batches.
    excess: list[Excess] | None = None


class Batch:
    def __init__(self, connection: Connection, journal: Journal) -> None:
        self._connection = connection
        self._journal = journal
        self._rounds: dict[str, _Round] = {}
        self._rows: dict[Table, list[tuple[Any, ...]]] = {table: [] for table in t.DERIVED}
        self._changes: dict[Holder, list[int]] = {}

    def apply(self, runs: list[Run]) -> None:
        counted: list[tuple[_Round, int, int]] = []
        for run in runs:
            if run.stream.startswith(ROUND_PREFIX):
                if round_ := self._extend(run):
                    counted.append((round_, run.version - 1, len(round_.events)))
                continue
            for position, event in enumerate(run.events, run.position):
                if isinstance(event, e.CashierEvent):
                    self._post(position, cashier_postings(event))
        self._count_shoes(counted)
        for stream, round_ in self._rounds.items():
            self._judge(stream, round_)
        self._add_up_balances()
        try:
            self._write()
        except OverflowError:
            raise DamagedJournalError(
                f"An event from position {runs[0].position} to {runs[-1].end} holds a number "
                "that is beyond every limit."
            ) from None

    def _extend(self, run: Run) -> _Round | None:
        """The run's round with its events so far, or None for a version that is only evidence."""
        round_ = self._rounds.get(run.stream)
        if round_ is None:
            round_ = _Round(run.position, []) if run.version == 1 else self._reopen(run)
        if len(round_.events) != run.version - 1:
            raise DamagedJournalError(f"Event {run.version} of {run.stream} is out of order.")
        round_.events += run.events
        if opening_of(round_.events).contests:
            return None
        self._rounds[run.stream] = round_
        return round_

    def _reopen(self, run: Run) -> _Round:
        events = self._journal.read(run.stream)[: run.version - 1]
        query = select(t.rounds.c.position, t.rounds.c.shoe, t.rounds.c.shoe_excess)
        row = self._connection.execute(query.where(t.rounds.c.stream == run.stream)).first()
        if row is None:
            raise DamagedJournalError(f"Event {run.version} of {run.stream} has no round to join.")
        return _Round(row.position, events, len(events), read_excess(row.shoe, row.shoe_excess))

    def _count_shoes(self, counted: list[tuple[_Round, int, int]]) -> None:
        """Cards are counted in the order recorded, so the round with one too many is blamed."""
        keys = [_shoe_key(opening_of(round_.events)) for round_, _, _ in counted]
        query = select(t.shoes)
        tallies = {
            row.shoe: _decode_tally(row.tally)
            for chunk in _chunks({key for key in keys if key})
            for row in self._connection.execute(query.where(t.shoes.c.shoe.in_(chunk)))
        }
        self._delete(t.shoes, ["shoe"], [(key,) for key in tallies])
        for key, (round_, start, end) in zip(keys, counted, strict=True):
            if key:
                decks = self._journal.ruleset(opening_of(round_.events).ruleset).decks
                cards = cards_shown(round_.events[:end], start)
                found = count_cards(tallies.setdefault(key, {}), cards, decks)
                round_.excess = (round_.excess or []) + found
        self._rows[t.shoes] = [(key, _json(tally)) for key, tally in tallies.items()]

    def _judge(self, stream: str, round_: _Round) -> None:
        opened = opening_of(round_.events)
        rules = self._journal.ruleset(opened.ruleset)
        judgement = judge(stream, round_.events, rules, round_.excess)
        record, verdict = judgement.record, judgement.verdict
        self._rows[t.rounds].append(
            (
                round_.position,
                stream,
                opened.round,
                opened.source,
                opened.book,
                verdict.ruleset,
                opened.table,
                opened.shoe,
                to_microseconds(record.time) if record.time else None,
                record.status,
                verdict.outcome,
                " ".join(verdict.unchecked),
                _json(round_.excess) if round_.excess else None,
            )
        )
        if verdict.findings:
            self._add_findings(round_.position, judgement)
        if round_.projected:
            self._change_balances(round_postings(round_.events[: round_.projected]), sign=-1)
        self._post(round_.position, round_postings(round_.events))

    def _add_findings(self, position: int, judgement: Judgement) -> None:
        for number, f in enumerate(judgement.verdict.findings):
            self._rows[t.findings].append(
                (
                    *(position, number, f.id, f.kind, f.rule, f.message, f.clause),
                    *(f.player, f.box, f.hand, f.bet, *(f.currency or (None, None))),
                    *(_total(f.due), _total(f.paid)),
                )
            )
        for number, debt in enumerate(judgement.verdict.debts):
            row = (position, number, debt.player, *debt.currency, _total(debt.amount))
            self._rows[t.debts].append(row)

    def _post(self, position: int, postings: Postings) -> None:
        for number, ((holder, at), amounts) in enumerate(postings.items()):
            self._rows[t.ledger].append((position, number, to_microseconds(at), *holder, *amounts))
        self._change_balances(postings, sign=1)

    def _change_balances(self, postings: Postings, sign: int) -> None:
        for (holder, _), amounts in postings.items():
            change = self._changes.setdefault(holder, [0, 0, 0, 0])
            for account, amount in enumerate(amounts):
                change[account] += sign * amount

    def _add_up_balances(self) -> None:
        query = select(t.balances)
        for chunk in _chunks({holder[1] for holder in self._changes}):
            for row in self._connection.execute(query.where(t.balances.c.player.in_(chunk))):
                if change := self._changes.get((row.book, row.player, row.currency, row.digits)):
                    change[:] = [a + b for a, b in zip(change, row[4:], strict=True)]
        self._delete(t.balances, ["book", "player", "currency", "digits"], list(self._changes))
        self._rows[t.balances] = [
            (*holder, *map(_total, amounts)) for holder, amounts in self._changes.items()
        ]

    def _write(self) -> None:
        reopened = [(round_.position,) for round_ in self._rounds.values() if round_.projected]
        for table in (t.rounds, t.findings, t.debts, t.ledger):
            self._delete(table, ["position"], reopened)
        for table, rows in self._rows.items():
            if rows:
                # Straight to the driver: these rows are already in the columns' order and form.
                marks = ", ".join("?" * len(table.columns))
                self._connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", rows)

    def _delete(self, table: Table, columns: list[str], keys: Sequence[tuple[Any, ...]]) -> None:
        if keys:
            statement = delete(table).where(*(table.c[c] == bindparam(f"key_{c}") for c in columns))
            names = [f"key_{column}" for column in columns]
            self._connection.execute(statement, [dict(zip(names, k, strict=True)) for k in keys])


def _shoe_key(opened: e.RoundOpened) -> str | None:
    """Two tables may well both have a shoe called 1."""
    if opened.shoe is None:
        return None
    return _json([opened.book, opened.source, opened.table, opened.shoe])


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def _total(amount: int | None) -> str | None:
    return None if amount is None else str(amount)


def _chunks(keys: Iterable[str]) -> Iterator[list[str]]:
    listed = list(keys)
    for start in range(0, len(listed), _KEYS_PER_QUERY):
        yield listed[start : start + _KEYS_PER_QUERY]
