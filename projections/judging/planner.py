"""The planner: it finds the rounds that a step bears on, and has each of them judged once."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from domain import events as e
from domain.errors import DamagedJournalError
from domain.rounds.versions import RoundVersion, first_openings, imports_in, round_version_of
from domain.streams import placed_from
from journal.reader import Run
from journal.round_versions import read_retractions, read_round_versions
from projections.db.bulk import insert_rows
from projections.db.columns import Text
from projections.db.worklist import Worklist, worklist_table
from projections.judging import card_counts
from projections.judging.indexes import index_rounds
from projections.judging.judge import (
    inputs_for,
    judge_cashier_conflicts,
    judge_rounds,
    judge_rows_without_a_round,
)
from projections.judging.new_players import judge_new_players
from projections.judging.places import place_of
from projections.judging.queues import Queues
from projections.judging.runs import play_then_contests, round_runs
from projections.judging.shuffles import shoes_in_use
from projections.judging.statements import Statements, recorded_rounds
from projections.judging.tables import DEALT, METADATA, REVEALS, TOUCHED
from projections.projection import Handlers, Projection, Step
from projections.results import CorrectedRound, EndedRound, Results
from replay.judging import JUDGING_VERSION, RoundInput

_TO_RECOUNT = worklist_table("shoes_to_recount", shoe=Text)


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
        self._queues = Queues(step)
        self._to_recount = Worklist(self.connection, _TO_RECOUNT)

    def handlers(self) -> Handlers:
        return self._queues.handlers()

    def flush(self) -> None:
        insert_rows(self.connection, REVEALS, self._queues.reveals)

    def results(self) -> Iterator[Results]:
        """Yield the step's results in chunks. Each must be written before the next is asked for."""
        self._queues.add_refiled_rounds()
        judged: set[str] = set()
        if self.step.is_correction:
            yield from self._apply_correction()
        else:
            runs, further_parts = round_runs(self.step.runs)
            yield from map(self._judge_new_events, play_then_contests(self._journal, runs))
            if further_parts:
                yield from self._add_parts(further_parts)
            else:  # Otherwise their shoes may have been counted again.
                judged = {group[0].stream for group in runs}
        self._queues.add_for_new_evidence()
        for streams in self._portions_of(self._queues.to_judge):
            versions = self._read([stream for stream in streams if stream not in judged])
            # A round that a correction has withdrawn since it was queued has been handed on.
            if rounds := inputs_for(self._journal, versions):
                yield self._judge(rounds, replaced=[round_.position for round_ in rounds])
        for chunk in self._queues.to_reconcile.drain():
            keys = {(row.source, row.round) for row in chunk}
            keys -= recorded_rounds(self.connection, keys).keys()
            yield judge_rows_without_a_round(self.connection, self._journal, keys)
        if self._queues.has_cashier_conflict:
            yield judge_cashier_conflicts(
                self.connection, self._journal, self.step.start, self.step.stop
            )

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
                self._queues.to_reindex.add([(position, stream)])
        yield from self._apply_correction()

    def _apply_correction(self) -> Iterator[Results]:
        """Index the corrected rounds afresh, and recount their shoes.

        Rounds that are no longer in force are handed on at once. The others are queued, to be
        judged when every index is up to date.
        """
        yield from self._withdrawals()
        for streams in self._portions_of(self._queues.to_reindex):
            yield self._reindex(self._read(streams))
        for positions in card_counts.recount(self.connection, self._to_recount):
            self._queues.add_rounds_at(positions)

    def _withdrawals(self) -> Iterator[Results]:
        for chunk in self._queues.to_withdraw.drain():
            yield Results(replaced=[row.position for row in chunk])

    def _reindex(self, versions: Sequence[RoundVersion]) -> Results:
        journal, stop = self._journal, self.step.stop
        positions = [version.position for version in versions]
        rounds = inputs_for(journal, versions)
        self._queues.nonce_keys |= index_rounds(self.connection, versions, rounds, positions)
        shoe_parts = [card_counts.shoe_parts_of(journal, round_.version, stop) for round_ in rounds]
        shoes = card_counts.replace_parts(self.connection, positions, list(chain(*shoe_parts)))
        self._to_recount.add(list(zip(shoes)))
        self._queues.to_judge.add([(round_.position, round_.version.stream) for round_ in rounds])
        withdrawn = [version for version in versions if version.state != "stands"]
        keys = {(version.opened.source, version.opened.round) for version in withdrawn}
        self._queues.to_reconcile.add(list(Statements(self.connection, keys).named))
        return Results(
            replaced=[version.position for version in withdrawn],
            retracted=[version for version in withdrawn if version.is_withdrawn],
            corrected=[
                CorrectedRound(version.position, opened, place_of(journal, version, stop).first)
                for version in versions
                if self.step.is_correction or version.state == "stands"
                for opened in first_openings(version)
            ],
        )

    def _judge_new_events(self, groups: Sequence[Sequence[Run]]) -> Results:
        """Judge the rounds that have new events, which add to what is in force and remove none."""
        runs = [group[0] for group in groups]
        new = {run.stream for run in runs if run.version == 1}
        known = self._read({run.stream for run in runs} - new, self.step.start - 1)
        replaced = [version.position for version in known]
        versions, shoe_parts = self._extend(known, groups)
        card_counts.add_parts(self.connection, shoe_parts, replaced)
        rounds = inputs_for(self._journal, versions)
        # The verdicts of a shoe's earlier rounds depend on whether the table has left the shoe,
        # and on which round was its last.
        dealt = [version for version in versions if version.opened.committed_shoe]
        in_use = shoes_in_use(self.connection, dealt)
        changed = {name for shoe in in_use if shoe.before != shoe.after for name in shoe}
        self._queues.nonce_keys |= index_rounds(self.connection, versions, rounds, replaced)
        results = self._judge(rounds, replaced)
        for round_ in rounds:
            if round_.dealing and round_.dealing.shoe.retired:
                changed.add(round_.version.opened.committed_shoe)
        self._queues.add_earlier(DEALT.c.shoe, filter(None, changed))
        results.retracted = [version for version in versions if version.is_withdrawn]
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

    def _judge(self, rounds: Sequence[RoundInput], replaced: Sequence[int]) -> Results:
        for round_ in rounds:
            self.step.growing_rounds.remember(round_.version, self.step.stop)
        results = judge_rounds(self.connection, self._journal, rounds, self.step.stop)
        results.replaced = replaced
        return results
