"""Random histories of live rounds, each checked against a simple model after every step."""

import pytest

from tests.support.histories import play


@pytest.mark.parametrize("seed", range(3))
def test_no_history_loses_a_bet_or_pays_one_twice(seed, tmp_path):
    done = play(seed, tmp_path, steps=40)
    assert any(name == "send_round" for name, *_ in done)
