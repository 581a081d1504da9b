"""Judge a large round's new players by themselves, where that gives what judging it whole would.

That keeps the cost linear when a round's players come one by one. It holds if the new players bring
no new card and have no finding, and the round's own findings are each about one player's amounts:
then no check of one player can depend on another. In every other case the planner judges the whole
round again.
"""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlalchemy import select

from domain.events import Event
from domain.rounds.cards import cards_as_dealt, has_a_known_order
from domain.rounds.parts import JoinedRound
from domain.rounds.record import BoxRecord, RoundRecord
from domain.rounds.unfold import unfold
from domain.rounds.versions import RoundVersion, are_only_parts, imports_in, joined_round, parts_in
from domain.rules import Ruleset
from domain.streams import Placed, round_key_of
from journal.growing_rounds import GrowingRound
from journal.reader import Run
from journal.round_versions import read_retractions
from projections.db.columns import AnyRow
from projections.db.reading import reasons_of
from projections.judging.statements import Statements
from projections.projection import Step
from projections.results import CorrectedRound, Results
from projections.rounds.tables import ROUNDS
from replay.judging import JudgedRound, RoundInput, judge_round


def judge_new_players(step: Step, runs: Sequence[Run]) -> Results | None:
    """Judge the players that one round's runs bring, or return None if that is not enough."""
    stream, length = runs[0].stream, runs[0].version - 1
    growing = step.growing_rounds.get(round_key_of(stream), step.start - 1, length)
    if growing is None or (growing.stream, growing.length) != (stream, length):
        return None
    events = [event for run in runs for event in run.events]
    if not are_only_parts(events) or read_retractions(step.journal, imports_in(events), step.stop):
        return None
    rules = step.journal.ruleset(growing.opened.ruleset)
    part = joined_round(parts_in(growing.opened, events)).record()
    row = step.connection.execute(select(ROUNDS).filter_by(stream=stream)).one()
    if row.is_judged_whole or not _brings_only_players(growing, part, rules):
        return None
    record = replace(growing.joined.header, boxes=part.boxes, tags=part.tags)
    if Statements(step.connection, {(record.source, record.round)}).wallet_for(record):
        return None

    judged = judge_round(_as_a_round(growing, row.position, record, rules))
    if not _keeps_the_verdict(judged, row, rules):
        return None
    judged.event_count = len(events)
    corrected = CorrectedRound(row.position, growing.opened, since=row.ended_at)
    return Results(added=[judged], corrected=[corrected])


def _brings_only_players(growing: GrowingRound, part: RoundRecord, rules: Ruleset) -> bool:
    """Whether all the part's players are new, and all else in it is as the round has it."""
    joined, header = growing.joined, growing.joined.header
    # Under these, one player's bet or hand changes what the dealer has to do for the others.
    if rules.peek == "when-insured" or rules.dealer == "match-best-hand":
        return False
    if header.status != "settled" or header.seeds or not joined.agrees(part):
        return False
    with_part = JoinedRound(header)
    with_part.add(replace(part, boxes=[]))
    if with_part.header != header or any(joined.has_player(bet.player) for bet in part.bettors):
        return False
    return all(_adds_no_play(growing, box, rules) for box in part.boxes)


def _adds_no_play(growing: GrowingRound, box: BoxRecord, rules: Ruleset) -> bool:
    if known := growing.joined.box(box.number):
        has_decisions = all(hand.decisions is not None for hand in (*known.hands, *box.hands))
        has_same_cards = [hand.cards for hand in known.hands] == [hand.cards for hand in box.hands]
        return has_decisions and has_same_cards and not box.player and box.unknown == known.unknown
    cards = cards_as_dealt(box) if has_a_known_order(box) else []
    return rules.shared_hand and cards == growing.row[: len(cards)]


def _as_a_round(
    growing: GrowingRound, position: int, record: RoundRecord, rules: Ruleset
) -> RoundInput:
    opened = replace(growing.opened, played_at=record.time, table=record.table, shoe=record.shoe)
    events: list[Event] = [opened, *unfold(record, rules=None)]
    stored = [Placed(position, opened)]
    version = RoundVersion(growing.stream, opened, stored, "stands", stored, events, {})
    return RoundInput(version, record, rules, shoe_excess=None if record.shoe is None else ())


def _keeps_the_verdict(judged: JudgedRound, row: AnyRow, rules: Ruleset) -> bool:
    """Whether the new players leave the round's row of the views as it is, but for its money."""
    verdict, reasons = judged.verdict, reasons_of(row)
    is_fault = row.verdict == "fault"  # It then lists no reasons.
    # Which rules fit best depends on every player.
    may_be_varied = rules.assumed and (is_fault or any(kind == "setting" for kind, _ in reasons))
    if verdict.findings or may_be_varied:
        return False
    has_no_new_gap = set(verdict.unchecked).issubset(row.unchecked.split())
    return has_no_new_gap and (is_fault or set(verdict.reasons).issubset(reasons))
