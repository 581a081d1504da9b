"""Apply one batch of events to the views.

The rows must not depend on where batches happen to end, or a rebuild would give other rows.
"""

from collections.abc import Iterable
from typing import Any

import msgspec
from sqlalchemy import Connection, Table, select

from domain import events as e
from domain.errors import DamagedJournalError
from domain.fold import opening_of
from domain.streams import ROUND_PREFIX, SHOE_PREFIX, Placed
from domain.times import to_microseconds
from journal.reader import Reader, Run
from projections import shoes
from projections import tables as t
from projections.keyed import delete_rows, rows_where
from projections.ledger import Holder, Postings, cashier_postings, round_postings
from replay.card_count import Excess, cards_shown, count_cards
from replay.dealing import Dealing
from replay.referee import Judgement, judge


class _Round(msgspec.Struct):
    events: list[e.Event]
    positions: list[int]
    projected: int = 0  # How many of the events were in earlier batches.
    excess: list[Excess] | None = None


class Batch:
    def __init__(self, connection: Connection, journal: Reader) -> None:
        self._connection = connection
        self._journal = journal
        self._rounds: dict[str, _Round] = {}
        self._rows: dict[Table, list[tuple[Any, ...]]] = {table: [] for table in t.DERIVED}
        self._changes: dict[Holder, list[int]] = {}

    def apply(self, runs: list[Run]) -> None:
        start, end = runs[0].position - 1, runs[-1].end
        of_rounds = [run for run in runs if run.stream.startswith(ROUND_PREFIX)]
        new = {run.stream for run in of_rounds if run.version == 1}
        self._reopen({run.stream for run in of_rounds} - new, start)
        counted = [
            (r, run.version - 1, len(r.events)) for run in of_rounds if (r := self._extend(run))
        ]
        self._count_shoes(counted)
        changed_shoes = set()
        for run in runs:
            if run.stream.startswith(SHOE_PREFIX):
                changed_shoes.add(run.stream.removeprefix(SHOE_PREFIX))
            elif not run.stream.startswith(ROUND_PREFIX):
                for position, event in enumerate(run.events, run.position):
                    if isinstance(event, e.CashierEvent):
                        self._post(position, cashier_postings(event))
        dealings = self._place_in_shuffles(changed_shoes, start, end)
        for stream, round_ in self._rounds.items():
            self._judge(stream, round_, dealings.get(stream))
        self._add_up_balances()
        try:
            self._write()
        except OverflowError:
            raise DamagedJournalError(
                f"An event from position {start + 1} to {end} holds a number "
                "that is beyond every limit."
            ) from None

    def _extend(self, run: Run) -> _Round | None:
        """The run's round with its events so far, or None for a version that is only evidence."""
        round_ = self._rounds.get(run.stream) or _Round([], [])
        if len(round_.events) != run.version - 1:
            raise DamagedJournalError(f"Event {run.version} of {run.stream} is out of order.")
        round_.events += run.events
        round_.positions += range(run.position, run.end + 1)
        if opening_of(round_.events).contests:
            return None
        self._rounds[run.stream] = round_
        return round_

    def _reopen(self, streams: Iterable[str], stop: int) -> None:
        """Take up rounds of earlier batches, to be judged again."""
        query = select(t.rounds.c.stream, t.rounds.c.shoe, t.rounds.c.shoe_excess)
        rows = list(rows_where(self._connection, query, t.rounds.c.stream, streams))
        placed = self._journal.read_placed([row.stream for row in rows], stop)
        for row in rows:
            if row.stream not in placed:
                raise DamagedJournalError(f"The events of {row.stream} are missing.")
            positions, events = map(list, zip(*placed[row.stream], strict=True))
            excess = shoes.read_excess(row.shoe, row.shoe_excess)
            self._rounds[row.stream] = _Round(events, positions, len(events), excess)

    def _count_shoes(self, counted: list[tuple[_Round, int, int]]) -> None:
        """Cards are counted in the order recorded, so the round with one too many is blamed."""
        keys = [shoes.tally_key(opening_of(round_.events)) for round_, _, _ in counted]
        tallies = shoes.read_tallies(self._connection, {key for key in keys if key})
        delete_rows(self._connection, t.shoes, ["shoe"], [(key,) for key in tallies])
        for key, (round_, start, end) in zip(keys, counted, strict=True):
            if key:
                decks = self._journal.ruleset(opening_of(round_.events).ruleset).decks
                cards = cards_shown(round_.events[:end], start)
                found = count_cards(tallies.setdefault(key, {}), cards, decks)
                round_.excess = (round_.excess or []) + found
        self._rows[t.shoes] = [(key, shoes.as_json(tally)) for key, tally in tallies.items()]

    def _place_in_shuffles(self, changed: set[str], start: int, end: int) -> dict[str, Dealing]:
        """A reveal is new evidence on every round of its shoe, so those are all taken up again."""
        openings = [(opening_of(x.events), x.projected) for x in self._rounds.values()]
        latest = {
            x.table: x.shoe for x, projected in openings if x.committed_shoe and not projected
        }
        for table, name in latest.items():
            if (before := shoes.latest_shoe(self._connection, table)) != name:
                changed = changed.union(filter(None, (before, name)))
        named = (opened.committed_shoe for opened, _ in openings)
        committed = shoes.read_shoes(self._journal, changed.union(filter(None, named)), end)
        whole = changed | {name for name, shoe in committed.items() if shoe.retired}
        self._reopen(set(shoes.rounds_from(self._connection, whole)) - set(self._rounds), start)
        rounds: dict[str, dict[str, list[Placed]]] = {name: {} for name in committed}
        for stream, round_ in self._rounds.items():
            opened = opening_of(round_.events)
            if name := opened.committed_shoe:
                rounds[name][stream] = list(map(Placed, round_.positions, round_.events))
                if opened.table not in latest:
                    latest[opened.table] = shoes.latest_shoe(self._connection, opened.table)
        dealings: dict[str, Dealing] = {}
        for name, shoe in committed.items():
            dealings |= shoes.place_rounds(shoe, rounds[name], name in latest.values())
        return dealings

    def _judge(self, stream: str, round_: _Round, dealing: Dealing | None) -> None:
        opened, position = opening_of(round_.events), round_.positions[0]
        rules = self._journal.ruleset(opened.ruleset)
        judgement = judge(stream, round_.events, rules, round_.excess, dealing)
        record, verdict = judgement.record, judgement.verdict
        self._rows[t.rounds].append(
            (
                position,
                stream,
                opened.round,
                opened.source,
                opened.book,
                verdict.ruleset,
                opened.table,
                opened.shoe,
                opened.committed_shoe,
                to_microseconds(record.time) if record.time else None,
                record.status,
                verdict.outcome,
                " ".join(verdict.unchecked),
                shoes.as_json(round_.excess) if round_.excess else None,
                len(round_.events) + (dealing.shoe.events if dealing else 0),
            )
        )
        if verdict.findings:
            self._add_findings(position, judgement)
        if round_.projected:
            self._change_balances(round_postings(round_.events[: round_.projected]), sign=-1)
        self._post(position, round_postings(round_.events))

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
        players = {holder[1] for holder in self._changes}
        for row in rows_where(self._connection, select(t.balances), t.balances.c.player, players):
            if change := self._changes.get((row.book, row.player, row.currency, row.digits)):
                change[:] = [a + b for a, b in zip(change, row[4:], strict=True)]
        holder = ["book", "player", "currency", "digits"]
        delete_rows(self._connection, t.balances, holder, list(self._changes))
        self._rows[t.balances] = [
            (*holder, *map(_total, amounts)) for holder, amounts in self._changes.items()
        ]

    def _write(self) -> None:
        reopened = [(round_.positions[0],) for round_ in self._rounds.values() if round_.projected]
        for table in (t.rounds, t.findings, t.debts, t.ledger):
            delete_rows(self._connection, table, ["position"], reopened)
        for table, rows in self._rows.items():
            if rows:
                # Straight to the driver: these rows are already in the columns' order and form.
                marks = ", ".join("?" * len(table.columns))
                self._connection.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", rows)


def _total(amount: int | None) -> str | None:
    return None if amount is None else str(amount)
