"""The planner: it finds the rounds that a step bears on, and has each of them judged once."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from operator import attrgetter

from sqlalchemy import Column, exists, select

from domain import events as e
from domain.casework.events import AdjustmentApproved, AdjustmentListed
from domain.errors import DamagedJournalError
from domain.rounds.versions import RoundVersion, first_openings, imports_in, round_version_of
from domain.streams import ROUND_PREFIX, SHOE_PREFIX, RoundKey, placed_from
from domain.times import to_microseconds
from journal.reader import Run
from journal.round_versions import read_retractions, read_round_versions
from projections.db.bulk import delete_at, in_chunks, insert_rows
from projections.db.columns import Position, Text
from projections.db.worklist import Worklist, worklist_table
from projections.judging import card_counts, seeds
from projections.judging.context import add_context, input_for
from projections.judging.new_players import judge_new_players
from projections.judging.places import place_of
from projections.judging.shuffles import shoes_in_use
from projections.judging.statements import Statements, cashier_conflicts, recorded_rounds
from projections.judging.tables import METADATA, REVEALS, SEEDED, TOUCHED
from projections.projection import Handlers, Projection, Recorded, Step
from projections.results import CorrectedRound, EndedRound, Results
from projections.rounds.tables import ROUNDS
from projections.wallet.projection import round_named_by
from projections.wallet.queries import (
    names_the_round,
    period_rests_on,
    played_between,
    row_rests_on,
)
from projections.wallet.tables import PERIODS, REJECTED, TRANSACTIONS
from replay.judging import JUDGING_VERSION, RoundInput, UnmatchedInput, judge_round, judge_unmatched

ROUNDS_PER_TASK = 200  # How many a process pool sends to a process at once.

_TO_REINDEX = worklist_table("rounds_to_reindex", position=Position, stream=Text)
_TO_JUDGE = worklist_table("rounds_to_judge", position=Position, stream=Text)
_TO_RECOUNT = worklist_table("shoes_to_recount", shoe=Text)
_TO_RECONCILE = worklist_table("keys_to_reconcile", source=Text, round=Text)
_TO_WITHDRAW = worklist_table("cashier_rows_to_withdraw", position=Position)

_ROUNDS = select(ROUNDS.c.position, ROUNDS.c.stream)
_EVENT = attrgetter("event")


class Planner(Projection):
    """The projection that decides which rounds to judge, and gives the others the results.

    Its handlers queue work while the views are as they were before the step. `results` does that
    work after the other projections have taken the step's events. It reads the tables of rounds,
    wallet rows and adjustments, as well as its own.
    """

    name = "judging"
    version = JUDGING_VERSION
    metadata = METADATA

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._journal = step.journal
        # Rounds whose events in force, or whose place, a correction may have changed.
        self._to_reindex = Worklist(self.connection, _TO_REINDEX)
        # Rounds whose context has changed.
        self._to_judge = Worklist(self.connection, _TO_JUDGE)
        self._to_recount = Worklist(self.connection, _TO_RECOUNT)
        # Rounds that wallet rows name, and that may not be recorded.
        self._to_reconcile = Worklist(self.connection, _TO_RECONCILE)
        # Deposits and withdrawals that were retracted.
        self._to_withdraw = Worklist(self.connection, _TO_WITHDRAW)
        self._named: set[RoundKey] = set()  # Rounds that new wallet rows or approved lines name.
        self._reveals: list[tuple[int, str, str]] = []
        self._retracted: list[str] = []  # Imports.
        self._nonce_keys: set[str] = set()  # Those whose first round has changed.
        self._has_cashier_conflict = False

    def handlers(self) -> Handlers:
        return {
            e.TransactionRecorded: self._on_wallet_row,
            e.TransactionRejected: self._on_wallet_row,
            e.TimeCovered: self._on_time_covered,
            e.SeedRevealed: self._on_reveal,
            e.VersionAccepted: self._on_version_changed,
            e.VersionReplaced: self._on_version_changed,
            e.ImportRetracted: self._on_retraction,
            AdjustmentApproved: self._on_approval,
        }

    def flush(self) -> None:
        insert_rows(self.connection, REVEALS, self._reveals)

    def results(self) -> Iterator[Results]:
        """Yield the step's results in chunks. Each must be written before the next is asked for."""
        self._queue_refiled_rounds()
        judged: set[str] = set()
        if self.step.is_correction:
            yield from self._apply_correction()
        else:
            runs, further_parts = _round_runs(self.step.runs)
            yield from map(self._judge_new_events, self._play_then_contests(runs))
            if further_parts:
                yield from self._add_parts(further_parts)
            else:  # Otherwise their shoes may have been counted again.
                judged = {group[0].stream for group in runs}
        self._queue_for_new_evidence()
        for streams in self._portions_of(self._to_judge):
            versions = self._read([stream for stream in streams if stream not in judged])
            # A round that a correction has withdrawn since it was queued has been handed on.
            if rounds := self._inputs(versions):
                yield self._judge(rounds, replaced=[round_.position for round_ in rounds])
        for chunk in self._to_reconcile.drain():
            keys = {(row.source, row.round) for row in chunk}
            keys -= recorded_rounds(self.connection, keys).keys()
            statements = Statements(self.connection, keys)
            yield self._judge_unmatched(map(statements.unmatched, sorted(statements.named)), keys)
        if self._has_cashier_conflict:
            conflicts = cashier_conflicts(self.connection, self.step.start, self.step.stop)
            yield self._judge_unmatched(conflicts, ())

    def _on_wallet_row(
        self, recorded: Recorded[e.TransactionRecorded | e.TransactionRejected]
    ) -> None:
        row = recorded.event
        if (round_id := round_named_by(row)) is not None:
            self._named.add((row.source, round_id))
        elif isinstance(row, e.TransactionRecorded) and row.contests:
            self._has_cashier_conflict = True

    def _on_time_covered(self, recorded: Recorded[e.TimeCovered]) -> None:
        covered = recorded.event
        start, end = to_microseconds(covered.start), to_microseconds(covered.end)
        is_covered = played_between(covered.source, start, end)
        self._to_judge.add_from(_ROUNDS.where(is_covered, ROUNDS.c.unchecked.contains("wallet")))

    def _on_reveal(self, recorded: Recorded[e.SeedRevealed]) -> None:
        reveal = recorded.event
        self._reveals.append((recorded.position, reveal.origin.import_id, reveal.commitment))

    def _on_approval(self, recorded: Recorded[AdjustmentApproved]) -> None:
        for _, line in self.step.read_stream(recorded.stream):
            if isinstance(line, AdjustmentListed):
                self._named.add((line.source, line.round))

    def _on_version_changed(self, recorded: Recorded[e.Event]) -> None:
        opening = self.step.read_stream(recorded.stream)[0]
        self._to_reindex.add([(opening.position, recorded.stream)])

    def _on_retraction(self, recorded: Recorded[e.ImportRetracted]) -> None:
        import_id = recorded.event.import_id
        self._retracted.append(import_id)
        self._to_reindex.add_from(_ROUNDS.filter_by(import_id=import_id))
        self._to_reindex.add_from(_ROUNDS.filter_by(place_lent_by=import_id))
        touched = select(TOUCHED.c.position, TOUCHED.c.stream)
        self._to_reindex.add_from(touched.filter_by(import_id=import_id))

        rows = TRANSACTIONS.c
        is_retracted = row_rests_on(import_id)
        self._to_withdraw.add_from(select(rows.position).where(is_retracted, rows.round.is_(None)))
        has_no_round = rows.round.is_not(None), ~exists().where(names_the_round(TRANSACTIONS))
        keys = select(rows.source, rows.round)
        self._to_reconcile.add_from(keys.where(is_retracted, *has_no_round))
        with_rows = _ROUNDS.join(TRANSACTIONS, names_the_round(TRANSACTIONS))
        self._to_judge.add_from(with_rows.where(is_retracted))
        with_rejected_rows = _ROUNDS.join(REJECTED, names_the_round(REJECTED))
        self._to_judge.add_from(with_rejected_rows.where(REJECTED.c.import_id == import_id))
        periods = select(PERIODS).where(period_rests_on(import_id))
        for period in self.connection.execute(periods).all():
            was_covered = played_between(period.source, period.start_us, period.end_us)
            self._to_judge.add_from(_ROUNDS.where(was_covered))

    def _queue_earlier(self, column: Column[str], keys: Iterable[str]) -> None:
        """Queue the rounds from before this step that have one of these keys in a column."""
        position, stream = (column.table.c[name] for name in ("position", "stream"))
        earlier = select(position, stream).where(position < self.step.start)
        for chunk in in_chunks(keys):
            self._to_judge.add_from(earlier.where(column.in_(chunk)))

    def _queue_refiled_rounds(self) -> None:
        """Queue the rounds that the wallet's projection has moved rows to or from."""
        for chunk in self.step.refiled_rounds.drain():
            keys = {(row.source, row.round) for row in chunk}
            recorded = recorded_rounds(self.connection, keys).values()
            self._to_judge.add([(row.position, row.stream) for row in recorded])
            self._to_reconcile.add(list(keys))  # The step may yet withdraw a recorded one.

    def _add_parts(self, further_parts: Iterable[Sequence[Run]]) -> Iterator[Results]:
        """Judge each round's new players by themselves, or else treat the round as corrected."""
        for runs in further_parts:
            stream = runs[0].stream
            if results := judge_new_players(self.step, runs):
                imports = imports_in(chain.from_iterable(run.events for run in runs))
                touched = [
                    (results.added[0].position, name, stream, True, True) for name in imports
                ]
                insert_rows(self.connection, TOUCHED, touched, "DO NOTHING")
                yield results
            else:
                ((position, *_),) = self._journal.stream_rows(stream, lte=1)
                self._to_reindex.add([(position, stream)])
        yield from self._apply_correction()

    def _queue_for_new_evidence(self) -> None:
        """Queue the rounds that the step's shoe events, reveals and wallet rows bear on."""
        streams = {run.stream for run in self.step.runs if run.stream.startswith(SHOE_PREFIX)}
        self._queue_earlier(
            ROUNDS.c.committed_shoe, [name.removeprefix(SHOE_PREFIX) for name in streams]
        )
        self._queue_earlier(SEEDED.c.commitment, {commitment for _, _, commitment in self._reveals})
        self._queue_earlier(SEEDED.c.nonce_key, self._nonce_keys)
        for import_id in self._retracted:
            revealed = select(REVEALS.c.commitment).filter_by(import_id=import_id)
            seeded = select(SEEDED.c.position, SEEDED.c.stream)
            self._to_judge.add_from(seeded.where(SEEDED.c.commitment.in_(revealed)))
        recorded = recorded_rounds(self.connection, self._named)
        self._to_judge.add([(row.position, row.stream) for row in recorded.values()])
        self._to_reconcile.add(list(self._named - recorded.keys()))

    def _apply_correction(self) -> Iterator[Results]:
        """Index the corrected rounds afresh, and recount their shoes.

        Rounds that are no longer in force are handed on at once. The others are queued, to be
        judged when every index is up to date.
        """
        for chunk in self._to_withdraw.drain():
            yield Results(replaced=[row.position for row in chunk])
        for streams in self._portions_of(self._to_reindex):
            yield self._reindex(self._read(streams))
        for positions in card_counts.recount(self.connection, self._to_recount):
            self._to_judge.add_from(_ROUNDS.where(ROUNDS.c.position.in_(positions)))

    def _reindex(self, versions: Sequence[RoundVersion]) -> Results:
        journal, stop = self._journal, self.step.stop
        positions, rounds = [version.position for version in versions], self._inputs(versions)
        self._index(versions, rounds, positions)
        shoe_parts = [card_counts.shoe_parts_of(journal, round_.version, stop) for round_ in rounds]
        shoes = card_counts.replace_parts(self.connection, positions, list(chain(*shoe_parts)))
        self._to_recount.add(list(zip(shoes)))
        self._to_judge.add([(round_.position, round_.version.stream) for round_ in rounds])
        withdrawn = [version for version in versions if version.state != "stands"]
        keys = {(version.opened.source, version.opened.round) for version in withdrawn}
        self._to_reconcile.add(list(Statements(self.connection, keys).named))
        return Results(
            replaced=[version.position for version in withdrawn],
            retracted=[version for version in withdrawn if version.state == "retracted"],
            corrected=[
                CorrectedRound(version.position, opened, place_of(journal, version, stop).first)
                for version in versions
                if self.step.is_correction or version.state == "stands"
                for opened in first_openings(version)
            ],
        )

    def _play_then_contests(self, groups: Sequence[Sequence[Run]]) -> Iterator[list[Sequence[Run]]]:
        """Yield the runs that bring play, and then those of rounds that are only contested.

        Play has to be taken together and in order, and a batch bounds it. A contest is one event,
        however large its round, so those rounds are read a few at a time.
        """
        played = {
            run.stream
            for runs in groups
            for run in runs
            if any(type(event) is not e.RoundContested for event in run.events)
        }
        contested: dict[str, list[Sequence[Run]]] = {}
        for runs in groups:
            if runs[0].stream not in played:
                contested.setdefault(runs[0].stream, []).append(runs)
        if played:
            yield [runs for runs in groups if runs[0].stream in played]
        for streams in self._journal.in_portions(list(contested)):
            yield [runs for stream in streams for runs in contested[stream]]

    def _judge_new_events(self, groups: Sequence[Sequence[Run]]) -> Results:
        """Judge the rounds that have new events, which add to what is in force and remove none."""
        runs = [group[0] for group in groups]
        new = {run.stream for run in runs if run.version == 1}
        known = self._read({run.stream for run in runs} - new, self.step.start - 1)
        replaced = [version.position for version in known]
        versions, shoe_parts = self._extend(known, groups)
        card_counts.add_parts(self.connection, shoe_parts, replaced)
        rounds = self._inputs(versions)
        self._index(versions, rounds, replaced)
        # The verdicts of a shoe's earlier rounds depend on whether the table has left the shoe,
        # and on which round was its last.
        dealt = [version for version in versions if version.opened.committed_shoe]
        in_use = shoes_in_use(self.connection, dealt)
        changed = {name for shoe in in_use if shoe.before != shoe.after for name in shoe}
        results = self._judge(rounds, replaced)
        for round_ in rounds:
            if round_.dealing and round_.dealing.shoe.retired:
                changed.add(round_.version.opened.committed_shoe)
        self._queue_earlier(ROUNDS.c.committed_shoe, filter(None, changed))
        results.retracted = [version for version in versions if version.state == "retracted"]
        by_stream = {judged.stream: judged for judged in results.judged}
        openings = {version.stream: first_openings(version)[-1] for version in versions}
        results.just_ended = [
            EndedRound(judged.position, ended_at, openings[run.stream], judged.record)
            for run in runs
            if not e.ROUND_ENDINGS.isdisjoint(map(type, reversed(run.events)))
            and (judged := by_stream.get(run.stream))
            and (ended_at := results.places[judged.position].ended_at)
        ]
        return results

    def _extend(
        self, known: Sequence[RoundVersion], groups: Sequence[Sequence[Run]]
    ) -> tuple[list[RoundVersion], list[card_counts.ShoePart]]:
        """Add runs to their rounds. Return the rounds, and their new cards in the order dealt."""
        journal, stop = self._journal, self.step.stop
        imports = imports_in(chain.from_iterable([run.events for runs in groups for run in runs]))
        retractions = dict(read_retractions(journal, imports, stop))
        for version in known:
            retractions |= version.retractions
        versions = {version.stream: version for version in known}
        shoe_parts = []
        for runs in groups:
            before = versions.get(runs[0].stream)
            stored = list(before.stored) if before else []
            for run in runs:
                if len(stored) != run.version - 1:
                    raise DamagedJournalError(
                        f"Event {run.version} of {run.stream} is out of order."
                    )
                stored += placed_from(run.position, run.events)
            version = versions[run.stream] = round_version_of(run.stream, stored, retractions)
            if version.state == "stands":
                counted = len(before.placed) if before else 0
                shoe_parts += card_counts.shoe_parts_of(journal, version, stop, counted)
        return list(versions.values()), shoe_parts

    def _index(
        self, versions: Sequence[RoundVersion], rounds: Sequence[RoundInput], old: Sequence[int]
    ) -> None:
        """Index rounds by their imports and seeds, in place of those at the `old` positions."""
        touched = [
            (version.position, import_id, version.stream, version.is_in_parts, is_independent)
            for version in versions
            for is_independent in [version.is_in_parts and not version.has_replaced_parts]
            for import_id in imports_in(map(_EVENT, version.stored[1:]))
        ]
        delete_at(self.connection, TOUCHED, old)
        insert_rows(self.connection, TOUCHED, touched)
        self._nonce_keys |= seeds.index_rounds(self.connection, old, rounds)

    def _portions_of(self, rounds: Worklist) -> Iterator[list[str]]:
        """Drain a queue of rounds, with no more streams at a time than fit in memory."""
        for chunk in rounds.drain():
            yield from self._journal.in_portions([row.stream for row in chunk])

    def _read(self, streams: Collection[str], stop: int | None = None) -> list[RoundVersion]:
        """Read rounds that the views have seen, as they are after the step or at `stop`."""
        stop = self.step.stop if stop is None else stop
        versions = read_round_versions(self._journal, list(streams), stop)
        if missing := [stream for stream in streams if stream not in versions]:
            raise DamagedJournalError(f"The first events of {missing[0]} are missing.")
        return [versions[stream] for stream in streams]

    def _inputs(self, versions: Iterable[RoundVersion]) -> list[RoundInput]:
        """Return the versions that are in force, as inputs to judging."""
        journal = self._journal
        return [input_for(journal, version) for version in versions if version.state == "stands"]

    def _judge(self, rounds: Sequence[RoundInput], replaced: Sequence[int]) -> Results:
        journal, stop = self._journal, self.step.stop
        add_context(self.connection, journal, rounds, stop)
        for round_ in rounds:
            self.step.growing_rounds.remember(round_.version, stop)
        judged = list(self.step.executor.map(judge_round, rounds, chunksize=ROUNDS_PER_TASK))
        return Results(
            replaced=replaced,
            judged=judged,
            places={round_.position: place_of(journal, round_.version, stop) for round_ in rounds},
            reconciled={
                (round_.record.source, round_.record.round)
                for round_ in rounds
                if round_.record.is_partial
                or ((wallet := round_.wallet) and (wallet.rows or wallet.contested))
            },
            unmatched=[one.awaited for one in judged if one.awaited],
            payments=dict(item for one in judged if one.payments for item in one.payments.items()),
        )

    def _judge_unmatched(
        self, inputs: Iterable[UnmatchedInput], keys: Collection[RoundKey]
    ) -> Results:
        judged = list(self.step.executor.map(judge_unmatched, inputs, chunksize=ROUNDS_PER_TASK))
        payments = dict(item for rows in judged for item in rows.payments.items())
        return Results(reconciled=keys, unmatched=judged, payments=payments)


def _round_runs(runs: Sequence[Run]) -> tuple[list[list[Run]], list[list[Run]]]:
    """Sort a step's runs on rounds into the ordinary ones, and further parts of earlier rounds.

    Each is a list of runs to be taken together: all those of a round in parts, or else just one.
    """
    runs = [run for run in runs if run.stream.startswith(ROUND_PREFIX)]
    in_parts: dict[str, list[Run]] = {
        run.stream: []
        for run in runs
        if run.version > 1 and e.PartRecorded in map(type, run.events)
    }
    ordinary: list[list[Run]] = []
    further_parts: list[list[Run]] = []
    for run in runs:
        group = in_parts.get(run.stream, [])
        if not group:
            is_further = run.version > 1 and run.stream in in_parts
            (further_parts if is_further else ordinary).append(group)
        group.append(run)
    return ordinary, further_parts
