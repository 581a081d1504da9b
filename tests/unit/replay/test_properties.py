"""The engine and the referee were written apart. Under any rules they must agree."""

from collections import Counter
from itertools import chain
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from domain import events as e
from domain import stored
from domain.postings import ON_GAME, PAID, PLAYER, round_postings
from domain.rounds.fold import fold
from domain.table.round import Round
from importers.history.json_format import history_json
from importers.history.repeats import is_already_stored, remaining_events
from replay.findings.causes import causes_of
from replay.findings.claims import claims_of
from replay.referee.referee import judge
from replay.referee.steps import steps_of
from tests.support.rounds import imported, outcome, read, verdict_of
from tests.support.strategies import NONSENSE, SEEDS
from tests.support.tables import play_at_random, round_events, rulesets
from web.rendering.felt import felt_of


def rounds_of(ruleset, seed, rounds):
    for moves, _ in play_at_random(ruleset, seed, rounds):
        yield round_events(chain(*moves))


def as_sent(events, ruleset, with_decisions=True):
    written = history_json(fold(events), ruleset)
    for hand in (hand for box in written["boxes"] for hand in box["hands"] if not with_decisions):
        del hand["actions"]
    return read(written, ruleset)[0]


@settings(max_examples=80)
@given(rulesets(), SEEDS)
def test_whatever_the_engine_deals_verifies(ruleset, seed):
    for moves, _ in play_at_random(ruleset, seed, 15):
        events = []
        for move in moves:
            assert not events or verdict_of(events, ruleset)["verdict"] == "unverifiable"
            events += round_events(move)
        assert verdict_of(events, ruleset)["verdict"] == "verified"
        assert (
            verdict_of(imported(as_sent(events, ruleset), ruleset), ruleset)["verdict"]
            == "verified"
        )


@given(rulesets(), SEEDS, st.sampled_from([1, -1]))
def test_any_payout_changed_by_one_minor_unit_is_caught_with_the_amount(ruleset, seed, change):
    for events in rounds_of(ruleset, seed, 6):
        boxes = {box.number: box for box in fold(events).boxes}
        for index, event in enumerate(events):
            if isinstance(event, e.BetSettled):
                wrong = replace(event, paid=event.paid + change)
                verdict = verdict_of([*events[:index], wrong, *events[index + 1 :]], ruleset)
                box = boxes[event.box]
                assert verdict["owed"] == {box.player: box.currency.format(-change)}
                assert [
                    (found["kind"], found["box"], found["hand"], found["bet"])
                    for found in verdict["findings"]
                ] == [("payout", event.box, event.hand, event.bet)]


@given(rulesets(), SEEDS)
def test_the_books_sum_to_zero_at_every_event_and_agree_with_the_table(ruleset, seed):
    net = Counter()
    for moves, accounts in play_at_random(ruleset, seed, 4):
        events = round_events(chain(*moves))
        for end in range(1, len(events) + 1):
            postings = round_postings(events[:end], ruleset)
            assert all(
                sum(amounts[:PAID]) == 0 and amounts[ON_GAME] >= 0 for amounts in postings.values()
            )
        for ((_, player, *_), _, _), amounts in postings.items():
            net[player] += amounts[PLAYER]
            assert amounts[ON_GAME] == 0
        assert [account.balance - 10**12 for account in accounts] == [
            net[account.player] for account in accounts
        ]


@settings(max_examples=40)
@given(rulesets(), SEEDS)
def test_the_choices_that_a_replay_shows_are_those_that_the_table_offered(ruleset, seed):
    offered = []

    def spy(round_, box, hand):
        offered.append(legal := legal_actions(round_, box, hand))
        return legal

    legal_actions = Round.legal_actions
    with patch.object(Round, "legal_actions", spy):
        rounds = list(rounds_of(ruleset, seed, 10))
    steps = [step for events in rounds for step in steps_of(events, ruleset)]
    shown = [
        step.choices for step in steps if step.chosen and step.chosen not in ("insure", "decline")
    ]
    assert list(map(sorted, shown)) == list(map(sorted, offered))


@settings(max_examples=33)
@given(rulesets(), SEEDS)
def test_no_honest_round_is_accused_for_leaving_its_decisions_out(ruleset, seed):
    for events in rounds_of(ruleset, seed, 10):
        record = as_sent(events, ruleset, with_decisions=False)
        if record.status == "settled":
            assert verdict_of(imported(record, ruleset), ruleset)["findings"] == []


@settings(max_examples=26)
@given(rulesets(), SEEDS, st.sampled_from(["always", "never", "at the end"]), st.integers(1, 3))
def test_a_round_sent_in_parts_grows_into_the_same_round(ruleset, seed, decisions, stride):
    for moves, _ in play_at_random(ruleset, seed, 3):
        recorded, sent = [], []
        for end in [*range(1, len(moves), stride), len(moves)]:
            logged = decisions == "always" or (decisions == "at the end" and end == len(moves))
            record = as_sent(round_events(chain(*moves[:end])), ruleset, logged)
            recorded += (
                remaining_events(recorded, record, ruleset) if sent else imported(record, ruleset)
            )
            sent.append(record)
        assert all(is_already_stored(recorded, record, ruleset) for record in sent)
        at_once = imported(sent[-1], ruleset)
        assert all(is_already_stored(at_once, record, ruleset) for record in sent)
        assert outcome(verdict_of(recorded, ruleset)) == outcome(verdict_of(at_once, ruleset))


@settings(max_examples=133)
@given(NONSENSE, rulesets())
def test_a_round_is_recorded_as_it_happened_however_wrong_it_is(written, ruleset):
    record, _ = read(written, ruleset)
    events = [stored.decode("s", 1, *stored.encode(event)) for event in imported(record, ruleset)]
    judgement = judge(events, ruleset)
    assert judgement.record == record
    steps = steps_of(events, ruleset)
    assert len(steps) >= len(events) - 1
    felt = felt_of(events, steps)
    for box in record.boxes:
        last = [spot.changes[-1][1].cards for spot in felt.boxes[box.number].hands.values()]
        assert last == [tuple(hand.cards) for hand in box.hands]
    verdict = judgement.verdict
    assert len(causes_of(events, ruleset, record, verdict)) == len(verdict.findings)
    claims = [
        claim for found in claims_of(verdict.findings, verdict.debts, record) for claim in found
    ]
    for player in {box.player for box in record.boxes}:
        owed = [claim.owed for claim in claims if claim.player == player]
        debt = next((debt.amount for debt in verdict.debts if debt.player == player), 0)
        assert debt == (None if None in owed else sum(owed))
    net = sum((bet.paid or 0) - bet.stake for bet in judgement.settlements)
    assert sum(amounts[PLAYER] for amounts in round_postings(events, ruleset).values()) == net
    assert is_already_stored(events, read(history_json(record, ruleset))[0], ruleset)
