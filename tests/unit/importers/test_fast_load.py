"""A round is read the same whether or not marshmallow's own loop goes through its fields."""

import json
from random import Random

import pytest
from marshmallow import ValidationError, validate

from importers.files.json_text import parse
from importers.history.fast_load import FastSchema
from importers.history.json_format import HistoryReader
from importers.parsing import fields
from importers.parsing.times import TimeReader
from importers.reading import Options
from tests.support.paths import CASES
from tests.support.rounds import box, hand, read, round_

KEYS = "time status reason source currency paid pairs insurance_declined actions other_bets tabel"
VALUES = [
    *(None, "", " ", True, False, 0, 1, 1.0, -1, "1", "1,5", "e\u0301", "a/b", "x" * 201),
    *("void", "open", "usd", "ks", "2026-03-01 20:15", "13/03/2026 20:15", [], [None], ["Hit"], {}),
    {"stake": 1, "paid": "", "odds": 2},
    [{"name": "21+3", "stake": 1, "paid": 0}],
    [{"action": "stand", "at": "2026-03-01 20:15", "by": "System", "why": 1}],
]


def objects_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from objects_in(inner)


def changed(line, random):
    written = json.loads(line)
    for part in random.choices(list(objects_in(written)), k=random.randint(1, 3)):
        key = random.choice([*part, *KEYS.split()])
        part[key] = random.choice(VALUES)
        if random.random() < 0.1:
            del part[key]
    return json.dumps(written)


def outcomes(lines):
    heard = []
    reader = HistoryReader(Options(), heard.append, TimeReader(None, None, heard.append))
    for line in lines:
        heard.clear()
        try:
            yield "read", repr(reader.load(parse(line))), list(dict.fromkeys(heard))
        except ValidationError as error:
            yield "rejected", list(fields.problems(error.messages)), list(dict.fromkeys(heard))


def test_records_rejections_and_warnings_are_those_of_the_schema(monkeypatch):
    random, cases = Random(1), (CASES / "rounds.jsonl").read_text().splitlines()
    lines = [changed(line, random) for line in cases * 30]
    directly = list(outcomes(lines))
    monkeypatch.setattr(FastSchema, "_load_directly", lambda *_: None)
    assert directly == list(outcomes(lines))
    kinds = {(kind, bool(heard)) for kind, _, heard in directly}
    assert kinds == {(kind, warned) for kind in ("read", "rejected") for warned in (True, False)}


@pytest.mark.parametrize(
    "field",
    [
        fields.Text(),
        fields.Text(load_default="a"),
        fields.Text(required=True, validate=validate.URL()),
    ],
)
def test_a_field_that_needs_the_schemas_own_loop_is_refused(field):
    with pytest.raises(TypeError, match=r"Only Schema\.load"):
        FastSchema("a round", {"table": field}, print)


def test_an_amount_that_was_read_before_is_read_again_by_its_own_currency_and_place():
    def bet(amount, currency="EUR", **more):
        written = box(hand("KH QD", paid=None), **{"paid": "0"} | more) | {"bet": amount}
        return read(round_("TS 8H", written, currency=currency))[0].boxes[0].bet

    assert [bet("1"), bet("1", "JPY"), bet(1), bet(1.0, paid="-1")] == [100, 1, 100, 100]
    for amount, cause in (True, "true is not an amount"), ("-1", "is below zero"):
        with pytest.raises(ValidationError, match=cause):
            bet(amount)
