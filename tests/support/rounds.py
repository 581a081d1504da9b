"""Write a round in one line, and have it judged."""

import json
from datetime import UTC, datetime

from domain import events as e
from domain.rounds.unfold import unfold
from domain.rules import digest_of
from importers.files.json_text import parse
from importers.history.json_format import HistoryReader
from importers.parsing.times import TimeReader
from importers.reading import Options
from importers.rulesets.loading import game, ruleset_from, settings_of
from replay.referee.referee import judge
from replay.verdict import verdict_json
from tests.support.sheets import at

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)


def rules(base="five-box", **settings):
    return ruleset_from(settings_of(game(base)) | settings)


def hand(cards, actions="stand", paid=0, stake=10):
    """`actions=None` and `paid=None` leave the key out."""
    written = {"cards": cards.split(), "stake": str(stake)}
    if actions is not None:
        written["actions"] = actions.split()
    if paid is not None:
        written["paid"] = str(paid)
    return written


def bet(stake, paid, **more):
    return {"stake": str(stake), "paid": str(paid), **more}


def box(*hands, number=1, player="p", bet=10, **more):
    return {"box": number, "player": player, "bet": str(bet), "hands": list(hands), **more}


def round_(dealer, *boxes, id="r", **more):
    """Bare hands are put on box 1."""
    if "cards" in boxes[0]:
        boxes = [box(*boxes)]
    known = {"round": id, "ruleset": "five-box", "currency": "EUR"}
    return known | {"dealer": dealer.split(), "boxes": list(boxes), **more}


def win(id="r", paid=20, **more):
    """20 against 18, on a bet of 10."""
    return round_("TS 8H", hand("KH QD", paid=paid), id=id, **more)


def read(written, ruleset=None):
    reader = HistoryReader(Options(ruleset), _unheard, TimeReader(None, None, _unheard))
    return reader.load(parse(json.dumps(written)))[:2]


def _unheard(_):
    pass


def imported(record, ruleset):
    """The events that an import would record."""
    opened = e.RoundOpened(
        *(record.round, record.source, "real", digest_of(ruleset), NOON),
        *(record.time, record.table, record.shoe),
        origin=e.Origin("test", 1),
    )
    return [opened, *unfold(record, ruleset)]


def verdict_of(events, ruleset):
    return verdict_json(judge(events, ruleset).verdict)


def judged(written, base="five-box", **settings):
    record, ruleset = read(written, rules(base, **settings))
    return verdict_of(imported(record, ruleset), ruleset)


def outcome(verdict):
    """A verdict in brief: its name or else its findings as kind/rule, and what is owed."""
    found = " ".join(f"{f['kind']}/{f['rule']}" for f in verdict["findings"])
    return found or verdict["verdict"], verdict["owed"]


def as_labelled(verdict, label):
    kinds = [finding["kind"] for finding in verdict["findings"]]
    found = {**verdict, "kind": label.get("kind") if label.get("kind") in kinds else kinds}
    return {key: found[key] for key in label}


OPEN = round_("TS", hand("KH 5D", "", None), status="open", time=at(1))
SETTLED = round_("TS 8H", hand("KH 5D 2C 3C", "hit hit", 20), time=at(1))
