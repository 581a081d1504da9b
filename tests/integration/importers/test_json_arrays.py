"""A JSON array of rounds that is broken, or very large."""

import json

import pytest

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
            lambda one, two: f'[{one}, {{"x": "{"y" * 4_000_000}"}}, {two}]',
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
