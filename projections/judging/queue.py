"""The rounds that are to be judged, or judged again, and the writing of their rows."""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import Connection, Table, select

from domain.errors import DamagedJournalError
from domain.events import Event, RoundClosed, RoundContinued, RoundOpened, RoundVoided
from domain.postings import PAID, PLAYER, Postings, round_postings
from domain.rounds.fold import fold
from domain.rounds.record import RoundRecord
from domain.rounds.versions import Telling, imports_in, telling_of
from domain.streams import Placed, RoundKey, placed_from
from domain.times import to_microseconds
from journal.reader import Reader, Run
from journal.round_versions import read_retractions, read_tellings
from projections.db.bulk import delete_rows, insert_rows, rows_where
from projections.db.columns import as_json, as_total
from projections.fairness.projection import Ended, Watcher
from projections.findings.projection import Findings, Scene
from projections.judging import seeds, shoes
from projections.judging.places import Place, place_of
from projections.judging.tables import CONTINUED, SHOES, TOUCHED
from projections.ledger.projection import Books
from projections.rounds.counts import count_rounds
from projections.rounds.tables import DEBTS, RETRACTED, ROUNDS
from projections.wallet import queries as wallet_queries
from projections.wallet.unmatched import find_loose
from replay.findings.causes import causes
from replay.findings.claims import claims_of
from replay.findings.cleared import cleared_findings
from replay.referee.card_count import Excess, cards_shown, count_cards
from replay.referee.referee import judge
from replay.shuffles.dealing import Dealing
from replay.shuffles.seeds import SeedEvidence
from replay.wallet.payments import Payment

_BY_POSITION = (ROUNDS, DEBTS, RETRACTED, TOUCHED, CONTINUED)
_EVENT = itemgetter(1)
_ENDINGS = frozenset((RoundClosed, RoundVoided))


class _Round(Struct, gc=False):
    telling: Telling
    is_new: bool
    place: Place
    excess: list[Excess]

    @property
    def position(self) -> int:
        return self.telling.stored[0].position

    @property
    def ended_at(self) -> int | None:
        """Return the position at which it counts as ended, or None if it is open.

        A later version that came complete counts as ended in its place.
        """
        for position, event in reversed(self.telling.placed):
            if type(event) in _ENDINGS:
                has_moved = self.place.position != self.position and not self.continued_at
                return self.place.position if has_moved else position
        return None

    @property
    def continued_at(self) -> list[int]:
        """Return the positions where its continuations begin."""
        if RoundContinued not in map(type, self.telling.events):
            return []
        return [at for at, event in self.telling.placed if type(event) is RoundContinued]

    def part_from(self, position: int) -> "_Part":
        """Return the continuation that begins at a position, or the opening if it is the place."""
        positions = [at for at, _ in self.telling.placed]
        start = 0 if position == self.place.position else positions.index(position)
        later = (positions.index(at) for at in self.continued_at if at > positions[start])
        return _Part(self, self.telling.events[: next(later, None)], start)


class _Part(NamedTuple):
    """The events of a round from `start` on, with those before them."""

    round: _Round
    events: list[Event]
    start: int


class Docket:
    """It sees the journal as it stood at `stop`."""

    def __init__(
        self, connection: Connection, journal: Reader, stop: int, watcher: Watcher
    ) -> None:
        self._watcher = watcher
        self.books = Books(connection)
        self._connection = connection
        self._journal = journal
        self._stop = stop
        self._rounds: dict[str, _Round] = {}
        self._rows: dict[Table, list[tuple[Any, ...]]] = {table: [] for table in _BY_POSITION}
        self._findings = Findings(connection)
        self._payments: dict[int, Payment] = {}
        self._ended: list[str] = []  # Streams, in the order that their rounds ended.
        self._records: dict[str, RoundRecord] = {}  # Of the rounds that stand, by stream.

    def add(self, runs: Sequence[Run]) -> None:
        """New events of rounds. They may add to what is in force, and take nothing from it."""
        if not runs:
            return
        new = {run.stream for run in runs if run.version == 1}
        self.take_up({run.stream for run in runs} - new, runs[0].position - 1)
        imports = imports_in(chain.from_iterable([run.events for run in runs]))
        retractions = dict(read_retractions(self._journal, imports, self._stop))
        for earlier in self._rounds.values():
            retractions |= earlier.telling.retractions
        parts = []
        for run in runs:
            known = self._rounds.get(run.stream)
            stored = known.telling.stored if known else []
            if len(stored) != run.version - 1:
                raise DamagedJournalError(f"Event {run.version} of {run.stream} is out of order.")
            added = placed_from(run.position, run.events)
            telling = telling_of(run.stream, stored + added, retractions)
            round_ = self._rounds[run.stream] = known or self._new_round(telling, is_new=True)
            if telling.state == "stands":
                parts.append(
                    _Part(round_, telling.events, len(known.telling.placed) if known else 0)
                )
            round_.telling = telling
            if not _ENDINGS.isdisjoint(map(type, reversed(run.events))):
                self._ended.append(run.stream)
        self._count_shoes(parts)

    def take_up(self, streams: Iterable[str], stop: int | None = None) -> None:
        """Rounds that the views have already seen."""
        wanted = [stream for stream in streams if stream not in self._rounds]
        tellings = read_tellings(self._journal, wanted, self._stop if stop is None else stop)
        if missing := [stream for stream in wanted if stream not in tellings]:
            raise DamagedJournalError(f"The first events of {missing[0]} are missing.")
        for stream, telling in tellings.items():
            self._rounds[stream] = self._new_round(telling, is_new=False)
        query = select(ROUNDS.c.stream, ROUNDS.c.shoe, ROUNDS.c.shoe_excess)
        for row in rows_where(self._connection, query, ROUNDS.c.stream, wanted):
            self._rounds[row.stream].excess = shoes.read_excess(row.shoe, row.shoe_excess) or []

    def _new_round(self, telling: Telling, is_new: bool) -> _Round:
        return _Round(telling, is_new, place_of(self._journal, telling, self._stop), [])

    def count_again(self, positions: Sequence[int], streams: Sequence[str]) -> None:
        """Count openings and continuations into shoes whose counts have been started again."""
        parts = []
        for position, stream in zip(positions, streams, strict=True):
            round_ = self._rounds[stream]
            if position == round_.place.position:
                round_.excess = []
            parts.append(round_.part_from(position))
        self._count_shoes(parts)

    def places(self) -> list[tuple[RoundOpened, int, int]]:
        """Return each round's opening, its position, and the earliest place it can have had."""
        rounds = self._rounds.values()
        return [(round_.telling.opened, round_.position, round_.place.first) for round_ in rounds]

    def watch_again(self, streams: Sequence[str]) -> None:
        """Feed these rounds to the fairness tests again, after their watches were wound back."""
        self._watch(streams)

    def tally_keys(self) -> set[str]:
        openings = (round_.telling.opened for round_ in self._rounds.values())
        keys = (shoes.tally_key(opened, self._journal) for opened in openings)
        return set(filter(None, keys))

    def write(
        self, changed_shoes: Iterable[str] = (), named: Collection[RoundKey] = ()
    ) -> set[str]:
        """Judge the queued rounds, those of the changed shoes and the named ones, and write them.

        Returns the nonce keys whose first round has changed. Their rounds must be judged again.
        """
        self.take_up(wallet_queries.streams_of(self._connection, named).values())
        dealings = self._place_in_shuffles(set(changed_shoes))
        seen = [round_.position for round_ in self._rounds.values() if not round_.is_new]
        self.books.take_out(seen)
        self._findings.take_out(seen)
        imported = {
            (opened.source, opened.round)
            for round_ in self._rounds.values()
            if (opened := round_.telling.opened).book == "real"
        }
        statements = wallet_queries.Statements(self._connection, imported)
        self._records = {
            stream: fold(round_.telling.events)
            for stream, round_ in self._rounds.items()
            if round_.telling.state == "stands"
        }
        seeded = [
            seeds.Seeded(self._rounds[stream].position, stream, record)
            for stream, record in self._records.items()
            if record.seeds
        ]
        nonce_keys = seeds.index_rounds(self._connection, seen, seeded)
        seed_evidence = seeds.evidence_for(self._connection, self._journal, seeded, self._stop)
        for stream, round_ in self._rounds.items():
            self._note_imports(round_)
            if stream in self._records:
                self._judge(round_, dealings.get(stream), seed_evidence.get(stream), statements)
        count_rounds(self._connection, seen, self._rows[ROUNDS])
        for table, rows in self._rows.items():
            delete_rows(self._connection, table, ["position"], [(at,) for at in seen])
            insert_rows(self._connection, table, rows)
        self.books.write()
        self._payments |= find_loose(
            self._connection, self._findings, statements.named | set(named)
        )
        wallet_queries.note_payments(self._connection, self._payments)
        self._findings.write()
        self._watch(self._ended)
        return nonce_keys

    def _watch(self, streams: Iterable[str]) -> None:
        ended = []
        for stream in streams:
            round_ = self._rounds[stream]
            telling = round_.telling
            if telling.state == "stands" and (ended_at := round_.ended_at):
                record = self._records.get(stream) or fold(telling.events)
                ended.append(Ended(round_.position, ended_at, telling.opened, record))
        self._watcher.watch(self._connection, self._journal, ended)

    def _count_shoes(self, parts: list[_Part]) -> None:
        """Cards are counted in the order recorded, so the round with one too many is blamed."""
        keys = [shoes.tally_key(part.round.telling.opened, self._journal) for part in parts]
        tallies = shoes.read_tallies(self._connection, set(filter(None, keys)))
        for key, (round_, events, start) in zip(keys, parts, strict=True):
            if key and (decks := self._journal.ruleset(round_.telling.opened.ruleset).deck_count):
                cards = cards_shown(events, start)
                round_.excess += count_cards(tallies.setdefault(key, {}), cards, decks)
        delete_rows(self._connection, SHOES, ["shoe"], [(key,) for key in tallies])
        insert_rows(self._connection, SHOES, [(k, as_json(v)) for k, v in tallies.items()])

    def _place_in_shuffles(self, changed: set[str]) -> dict[str, Dealing]:
        """A reveal is new evidence on every round of its shoe, so those are all taken up again."""
        dealt = [(x, o) for x in self._rounds.values() if (o := x.telling.opened).committed_shoe]
        latest = {opened.table: opened.shoe for round_, opened in dealt if round_.is_new}
        for table, name in latest.items():
            if (before := shoes.latest_shoe(self._connection, table)) != name:
                changed.update(filter(None, (before, name)))
        named = changed.union(filter(None, (opened.shoe for _, opened in dealt)))
        committed = shoes.read_shoes(self._journal, named, self._stop)
        whole = changed | {name for name, shoe in committed.items() if shoe.retired}
        self.take_up(shoes.rounds_from(self._connection, whole))
        rounds: dict[str, dict[str, list[Placed]]] = {name: {} for name in committed}
        for stream, round_ in self._rounds.items():
            opened = round_.telling.opened
            if opened.committed_shoe and round_.telling.state == "stands":
                rounds[opened.committed_shoe][stream] = round_.telling.placed
                if opened.table not in latest:
                    latest[opened.table] = shoes.latest_shoe(self._connection, opened.table)
        dealings: dict[str, Dealing] = {}
        for name, shoe in committed.items():
            dealings |= shoes.place_rounds(shoe, rounds[name], name in latest.values())
        return dealings

    def _note_imports(self, round_: _Round) -> None:
        telling, opened = round_.telling, round_.telling.opened
        for name in imports_in(map(_EVENT, telling.stored[1:])):
            self._rows[TOUCHED].append((round_.position, name, telling.stream))
        if telling.state == "retracted":
            row = round_.position, telling.stream, opened.round, opened.source
            self._rows[RETRACTED].append(row)

    def _judge(
        self,
        round_: _Round,
        dealing: Dealing | None,
        seed_evidence: SeedEvidence | None,
        statements: wallet_queries.Statements,
    ) -> None:
        telling, position = round_.telling, round_.position
        opened, events = telling.opened, telling.events
        record, rules = self._records[telling.stream], self._journal.ruleset(opened.ruleset)
        in_shoe = None if opened.shoe is None else round_.excess
        in_wallet = statements.on(record)
        judgement = judge(events, rules, in_shoe, dealing, in_wallet, record, seed_evidence)
        verdict, at_us = judgement.verdict, to_microseconds(record.time or opened.recorded_at)
        postings = round_postings(events, rules)
        self._rows[ROUNDS].append(
            (
                position,
                telling.stream,
                opened.round,
                opened.source,
                opened.book,
                opened.origin.import_id if opened.origin else None,
                verdict.ruleset,
                opened.table,
                opened.shoe,
                shoes.tally_key(opened, self._journal),
                opened.committed_shoe,
                at_us if record.time else None,
                record.status,
                verdict.outcome,
                " ".join(verdict.unchecked),
                as_json(round_.excess) if round_.excess else None,
                events_behind(telling, dealing, seed_evidence),
                at_us,
                *_staked(postings),
                round_.place.position,
                round_.place.lent_by,
                round_.ended_at,
            )
        )
        self._rows[CONTINUED] += [(position, at) for at in round_.continued_at]
        self.books.post(position, postings, opened.source, opened.table)
        self._payments |= judgement.payments
        if verdict.findings:
            self._findings.add(
                _scene_of(round_, record),
                verdict.findings,
                causes(events, rules, record, verdict),
                claims_of(verdict.findings, verdict.debts, record),
                record,
                (verdict.ruleset, opened.ruleset),
            )
        if in_wallet and in_wallet.approved:
            cleared = cleared_findings(record, in_wallet, judgement.payments)
            self._findings.add_cleared(_scene_of(round_, record), cleared, len(verdict.findings))
        for number, debt in enumerate(verdict.debts):
            row = (position, number, debt.player, *debt.currency, as_total(debt.amount))
            self._rows[DEBTS].append(row)


def _scene_of(round_: _Round, record: RoundRecord) -> Scene:
    opened = round_.telling.opened
    return Scene(
        round_.position,
        opened.source,
        opened.round,
        opened.book,
        opened.table,
        to_microseconds(record.time or opened.recorded_at),
        is_unmatched=False,
        is_timed=record.time is not None,
        is_open=record.status == "open",
    )


def events_behind(telling: Telling, dealing: Dealing | None, seeds: SeedEvidence | None) -> int:
    """Return how many events the round is judged from, with those of its shoe or its seed."""
    of_the_shuffle = (dealing.shoe.events if dealing else 0) + (seeds.events if seeds else 0)
    return len(telling.stored) + len(telling.retractions) + of_the_shuffle


def _staked(postings: Postings) -> tuple[str | None, int | None, int | None]:
    """With its currency and digits. All three are None unless there is just one currency."""
    currencies, staked = set(), 0
    for (holder, _, _), amounts in postings.items():
        currencies.add(holder[2:])
        staked += amounts[PAID] - amounts[PLAYER]
    return (*currencies.pop(), staked) if len(currencies) == 1 else (None, None, None)
