"""JSON that is broken or very large, as an array or as a line of several rounds."""

import json

import pytest

from importers.files.text import MAX_ROUND_LENGTH
from tests.support.rounds import win
from tests.support.sheets import saved


@pytest.mark.parametrize(
    ("text", "read", "cause"),
    [
        (lambda one, two: f"[{one}, 7, {two}]", 2, "item 2: a round must be a JSON object"),
        (lambda one, two: f'[{one},\n{{"x": nope}}, {two}]', 2, "line 2, item 2: broken JSON"),
        (lambda one, two: f"[{one}, {two[:-9]}", 1, "cut off, or a stray quote, so the rest"),
        (lambda one, two: f"[{one}, {two}", 2, "the array is cut off"),
        (lambda one, two: f"[{one}, {'[' * 99}{']' * 99}, {two}]", 1, "the limit is 32 levels"),
        (
            lambda one, two: f'[{one}, {{"x": "{"y" * MAX_ROUND_LENGTH}"}}, {two}]',
            1,
            "longer than the limit",
        ),
    ],
)
def test_a_broken_array_is_read_as_far_as_it_can_be(cutcard, text, read, cause):
    checked = cutcard("check", saved(text(json.dumps(win("a")), json.dumps(win("b")))), "--json")
    assert (len(checked.lines), checked.status) == (read, 2)
    assert cause in checked.err


def test_an_array_larger_than_its_buffer_loses_nothing(cutcard):
    rounds = [win(str(number), note='}]\\"' * 30_000) for number in range(40)]
    assert len(cutcard("check", saved(json.dumps(rounds)), "--json").lines) == 40


def test_rounds_may_follow_each_other_on_a_line_of_any_length(cutcard):
    rounds = [json.dumps(win(str(number), note="}{" * 50_000)) for number in range(43)]
    lines = "".join(rounds[:40]), rounds[40] + " " + rounds[41][:99], rounds[42]
    checked = cutcard("check", saved("\n".join(lines)), "--json")
    assert [int(line["round"]) for line in checked.lines] == [*range(41), 42]
    assert (
        "line 2, item 2: broken JSON: cut off, or a stray quote, so the rest of the line"
        in checked.err
    )


@pytest.mark.parametrize(
    ("note", "cause"),
    [("y" * MAX_ROUND_LENGTH, "32,000,000 characters"), ([0] * 2_000_000, "2,000,000 values")],
    ids=["characters", "values"],
)
def test_a_line_over_a_limit_spoils_no_other(cutcard, history, note, cause):
    checked = cutcard("check", history(win("a", note=note), win("b")), "--json")
    assert (checked.json["round"], f"limit of {cause}" in checked.err) == ("b", True)
