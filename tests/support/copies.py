"""Check players' copies of evidence against the journal, and forge them."""

import json
from functools import partial
from operator import itemgetter

from proofs.checkpoints import Checkpoint
from proofs.notes import Note
from replay.evidence.check import prove
from replay.evidence.proof_files import Evidence, contents_text, proof_text, read_file, write_file
from replay.findings.claims import findings_concerning
from service.core.home import open_home
from service.integrity.evidence import replay_proven
from service.integrity.player_copy import make_player_copy
from service.rounds.on_record import on_record
from service.rounds.replay import replay
from tests.support.homes import select, signer_of


def require_as_in_the_journal(home, reference):
    """Check every player's copy of a round. Return how many could not be judged by themselves."""
    whole = replay(home, reference).judgement
    players, unjudged = set(whole.record.bettors_by_player()), 0
    for player in players:
        file = read_file(write_file(make_player_copy(home, reference, player)), Evidence)
        said = " ".join(event.body for event in file.events + file.abridged)
        assert not any(
            json.dumps(other, ensure_ascii=False) in said for other in players - {player}
        )
        own = replay_proven(prove(file, home.journal.keys.verifier())).judgement
        due = _of_the_round(findings_concerning(player, whole.verdict.findings, whole.record))
        key = whole.record.source, whole.record.round
        is_contested = _has_a_conflict(whole) and on_record(home.journal, key, player).is_contested
        assert _has_a_conflict(own) == is_contested  # As in a dispute's answer.
        if file.needs_other_bets:
            unjudged += 1
            assert own.verdict.outcome != "verified"
            assert set(_of_the_round(own.verdict.findings)) <= set(due)
            continue
        assert _of_the_round(own.verdict.findings) == due
        bets = [bet for bet in whole.settlements if bet.player == player]
        assert [(x.stake, x.due, x.paid) for x in own.settlements] == [
            (x.stake, x.due, x.paid) for x in bets
        ]
        assert own.verdict.debts in ([x for x in whole.verdict.debts if x.player == player], [])
        assert own.verdict.outcome != "verified" or all(x.remark == "right" for x in bets)
    return unjudged


def _has_a_conflict(judged):
    return any(found.kind == "conflict" for found in judged.verdict.findings)


def _of_the_round(findings):
    """Those that need neither the wallet, the rest of the shoe, nor another version."""
    return [
        (found.kind, found.rule, found.box, found.due, found.paid)
        for found in findings
        if found.kind not in ("wallet", "conflict") and found.rule != "decks"
    ]


def _rename_the_player(copy):
    copy["player"] += "2"


def _claim_more_left_out(copy):
    copy["left_out"] += 1


def _drop_a_stand_in(copy):
    copy["abridged"].pop()


def _edit_a_stand_in(copy):
    copy["abridged"][-1]["body"] += " "


def _add_a_stand_in(copy):
    last = copy["abridged"][-1]
    copy["abridged"].append(last | {name: last[name] + 1 for name in ("position", "version")})


def _edit_a_payment(copy):
    paid = next(event for event in copy["events"] if event["topic"] == "bet-settled/1")
    paid["body"] = paid["body"].replace('"paid":', '"paid":1')


def _excuse_it_from_judging(copy):
    copy["needs_other_bets"] = True


# Each changes, in place, a copy whose last stand-in is a conflict.
FORGED_BY_ANYONE = (
    _rename_the_player,
    _claim_more_left_out,
    _drop_a_stand_in,
    _edit_a_stand_in,
    _add_a_stand_in,
    _edit_a_payment,
    _excuse_it_from_judging,
)


def _signed_again(home, copy):
    """Give a changed copy a sound proof and a signed list, as the operator could."""
    for listed in "events", "abridged":
        copy[listed].sort(key=itemgetter("position"))
    with open_home(home) as opened:
        positions = (event["position"] for event in copy["events"])
        copy["proof"] = proof_text(opened.journal.seal().joint_proof(positions))
    head = Checkpoint.parse(Note.parse(copy["checkpoint"]).text)
    text = contents_text(head, read_file(json.dumps(copy), Evidence))
    return copy | {"contents": signer_of(home).sign(text)}


def _take(copy, topic):
    event = next(event for event in copy["events"] if event["topic"] == topic)
    copy["events"].remove(event)
    return event


def _unproved(topic):
    def forge(home, copy):
        copy["abridged"].append(_take(copy, topic))
        return _signed_again(home, copy)

    return forge


def _left_out(topic):
    def forge(home, copy):
        _take(copy, topic)
        return _signed_again(home, copy | {"left_out": copy["left_out"] + 1})

    return forge


def voided(home, copy, reason="(left out)", **changes):
    """Put a made-up void in the place of the round's end."""
    void = {"topic": "round-voided/1", "body": json.dumps({"reason": reason})}
    copy["abridged"].append(_take(copy, "round-closed/1") | void | changes)
    return _signed_again(home, copy)


def _with_a_stand_in_elsewhere(home, copy):
    opened = next(event for event in copy["events"] if event["topic"] == "round-opened/1")
    stream = f"retraction/{json.loads(opened['body'])['origin']['import_id']}"
    copy["abridged"].append(copy["abridged"][0] | {"position": 1, "stream": stream, "version": 1})
    return _signed_again(home, copy)


def _with_a_silent_gap(home, copy):
    return _signed_again(home, copy | {"left_out": copy["left_out"] - 1})


def _for_someone_else(home, copy):
    return _signed_again(home, copy | {"player": "someone else"})


def _with_anothers_bet(home, copy):
    *row, body = select(home)[copy["abridged"].pop(0)["position"] - 1]
    names = "position", "stream", "version", "topic"
    copy["events"].append(dict(zip(names, row, strict=True), body=bytes(body).decode()))
    return _signed_again(home, copy)


# Each returns a forgery of a copy whose first stand-in is another player's box, with the error.
FORGED_WITH_THE_KEY = (
    (_unproved("card-dealt/1"), "has no proof"),
    (_unproved("bet-settled/1"), "has no proof"),
    (_unproved("ruleset-adopted/1"), "has no proof"),
    (partial(voided, reason="the player cheated"), "has no proof"),
    (partial(voided, position=10**6), "has no proof"),
    (_with_a_stand_in_elsewhere, "has no proof"),
    (_left_out("round-opened/1"), "event 1 of"),
    (_left_out("ruleset-adopted/1"), "ruleset"),
    (_left_out("bet-placed/1"), "the bets of its player"),
    (_with_a_silent_gap, "is left out"),
    (_for_someone_else, "the bets of its player"),
    (_with_anothers_bet, "and of nobody else"),
)
