"""Bad input gets a clear message, and the rest of the file is still judged."""

import codecs
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from marshmallow import ValidationError

from tests.support.rounds import bet, box, hand, imported, read, round_, verdict_of, win

GOOD = json.dumps(win("bad"))


def swapped(old, new):
    assert old in GOOD
    return GOOD.replace(old, new)


HAND = "boxes[0].hands[0]"
UNREADABLE = [
    (GOOD[:-9], "broken JSON"),
    ("[" * 100_000, "nested too deeply"),
    ("[1]", "a round must be a JSON object"),
    (swapped('"KH"', '"1H"'), f"{HAND}.cards[0]: unknown card '1H'"),
    (swapped('"stand"', '"fold"'), f"{HAND}.actions[0]: must be one of hit, stand"),
    (swapped('"20"', '"20.001"'), f"{HAND}.paid: 20.001 is finer than EUR"),
    (swapped('"20"', "20.00000000000000000000000000000001"), "is finer than EUR"),
    (swapped('"20"', "1e999999999"), "over the limit"),
    (swapped('"20"', "1e-999999999"), "is finer than EUR"),
    (swapped('"20"', "9" * 5000), "a number is too large"),
    (swapped('"20"', "NaN"), "NaN is not an amount"),
    (swapped('"20"', "true"), "true is not an amount"),
    (swapped('"20"', '"1,250"'), "'1,250' is 1250 or 1.250: say which with --decimal-mark"),
    (swapped('"20"', '"-20"'), f"{HAND}.paid: -20 is below zero"),
    (swapped(', "paid": "20"', ""), f"{HAND}.paid: is missing"),
    (swapped('"paid": "20"', '"paid": "0", "paid": "20"'), "paid: is given twice"),
    (swapped('"player": "p", ', ""), "boxes[0].player: is missing"),
    (swapped('"p"', '"\\ud800"'), "boxes[0].player: holds a character"),
    (swapped('"box": 1', '"box": 0'), "boxes[0].box: must be a whole number"),
    (swapped('"EUR"', '"EURO"'), "currency: unknown currency 'EURO'"),
    (swapped('"currency": "EUR", ', ""), "currency: is missing"),
    (swapped('"five-box"', '"six-box"'), "ruleset: unknown ruleset 'six-box'"),
    (swapped('"ruleset": "five-box", ', ""), "ruleset: is missing"),
    (win("bad", ruleset="own", rules={"decks": 9}), "rules.decks: must be a whole number"),
    (win(" "), "round: is empty"),
    (win("bad", source="a/b"), "source: cannot hold a slash"),
    (win("bad", time="yesterday"), "time: 'yesterday' is not a time"),
    (win("bad", status="void"), "reason: is missing"),
    (win("bad") | {"boxes": []}, "boxes: is empty"),
    (round_("TS 8H", box(hand("KH QD")), box(hand("KH QD"))), "box 1 is listed twice"),
    (round_("TS 8H", box(hand("KH QD"), paid="5")), "boxes[0].paid: differs from the 0.00"),
    (round_("TS 8H", hand("KH " * 65)), "has 65 items, and the limit is 64"),
    (win("bad", table="t" * 1_000_001), "longer than the limit"),
]


@pytest.mark.parametrize(("line", "cause"), UNREADABLE, ids=[cause for _, cause in UNREADABLE])
def test_an_unreadable_line_is_rejected_by_name_and_the_rest_is_judged(
    cutcard, history, line, cause
):
    file = history(win("a"), "", line, win("b", paid=0))
    checked = cutcard("check", file, "--json")
    (complaint,) = checked.err.splitlines()
    assert f"{file}, line 3: " in complaint
    assert cause in complaint
    assert [verdict["verdict"] for verdict in checked.lines] == ["verified", "fault"]
    assert checked.status == 2


def test_the_lines_around_a_rejected_one_are_recorded(cutcard, history):
    file = history("{broken", json.dumps(win("a", table="größte"), ensure_ascii=False))
    file.write_bytes(file.read_bytes() + GOOD.replace('"p"', '"Zoë"').encode("latin-1"))
    result = cutcard("import", file, "--json")
    assert (result.json["recorded"], result.json["rejected"], result.status) == (1, 2, 2)
    assert "line 3: not UTF-8" in result.err
    assert cutcard("replay", "a").status == 0


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.strip().encode(),
    ],
)
def test_byte_order_marks_and_line_ends_make_no_difference(cutcard, encode):
    lines = [json.dumps(win(name), ensure_ascii=False) + "\n" for name in ("Zoë", "b")]
    Path("saved").write_bytes(encode("".join(lines)))
    checked = cutcard("check", "saved", "--json")
    assert ([verdict["round"] for verdict in checked.lines], checked.status) == (["Zoë", "b"], 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"round,dealer\n1,2\n3,4\n", "the header is not recognised"),
        (b"a = 1\n" * 9, "is not JSON, CSV, TSV or XLSX"),
        (GOOD.encode("utf-16")[:-1], "cut off"),
    ],
)
def test_a_file_of_another_kind_gets_one_line(cutcard, content, cause):
    Path("other").write_bytes(content)
    checked = cutcard("check", "other")
    assert (checked.status, checked.out, len(checked.err.splitlines())) == (2, "", 1)
    assert cause in checked.err


def test_an_unreadable_file_does_not_stop_the_next(cutcard, history):
    result = cutcard("import", history(), history(win()), "--json")
    assert (result.json["recorded"], result.status) == (1, 2)


def test_an_unknown_key_gets_one_warning_by_name(cutcard, history):
    checked = cutcard("check", history(win("a", tabel="t"), win("b", tabel="t")))
    (warning,) = checked.err.splitlines()
    assert "'tabel'" in warning
    assert "did you mean table?" in warning
    assert checked.status == 0


def test_a_time_without_a_zone_is_utc_and_says_so(cutcard, history):
    assert "UTC" in cutcard("import", history(win(time="2026-03-01 20:15"))).out
    assert cutcard("export").json["time"] == "2026-03-01T20:15:00Z"


def test_json_numbers_never_pass_through_a_float(cutcard, history):
    cutcard("import", history(swapped('"20"', "9007199254740.93")))
    assert cutcard("balances", "--json").json["balance"] == "9007199254730.93"


def test_a_files_text_cannot_drive_the_terminal(cutcard, history):
    file = history(win("\x1b[2Jr\nVerdict: verified", paid=0, **{"\x1b[0m": 1}))
    checked = cutcard("check", file)
    assert "\\x1b[2Jr\\nVerdict: verified" in checked.out
    assert "\x1b" not in checked.out + checked.err


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@given(st.data(), JUNK)
def test_junk_in_any_field_gives_a_verdict_or_a_rejection(data, junk):
    bets = {"pairs": bet(2, 0), "insurance": bet(5, 0), "other_bets": [bet(1, 0, name="x")]}
    written = round_("AS 8H", box(hand("KH QD"), **bets), time="2026-03-01", shoe="s", rules=None)
    written["boxes"][0]["hands"][0]["actions"] = [{"action": "stand", "at": None, "by": "system"}]
    spots = list(places(written))
    holder, key = spots[data.draw(st.integers(0, len(spots) - 1))]
    holder[key] = junk
    try:
        record, rules = read(written)
    except ValidationError as error:
        answer = error.messages
    else:
        answer = verdict_of(imported(record, rules), rules)["verdict"]
    assert answer
