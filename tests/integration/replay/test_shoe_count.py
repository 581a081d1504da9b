import pytest

from tests.support.rounds import hand, round_


@pytest.fixture
def verdicts(cutcard, history, tmp_path):
    """The verdicts of rounds dealt from a single deck."""
    (tmp_path / "one.toml").write_text('extends = "five-box"\ndecks = 1')

    def check(*rounds):
        return cutcard("check", history(*rounds), "--ruleset", "one.toml", "--json").lines

    return check


def lost(id, dealer, cards, **more):
    return round_(dealer, hand(cards), id=id, **{"shoe": "s", **more})


def names(verdicts):
    return [verdict["verdict"] for verdict in verdicts]


def test_the_round_with_one_card_too_many_gets_the_finding(verdicts):
    found = verdicts(
        lost("a", "TS 9H", "2S 3S"), lost("b", "TD 9D", "4S 2S"), lost("c", "TC 9C", "5S 6S")
    )
    assert names(found) == ["verified", "fault", "verified"]
    assert "shoe" not in found[0]["unchecked"]
    assert [finding["message"] for finding in found[1]["findings"]] == [
        "With this round, shoe s has dealt 2 copies of the two of spades, and one deck holds 1."
    ]


@pytest.mark.parametrize("other", [{"shoe": "s2"}, {"table": "t2"}, {"source": "other"}])
def test_another_shoe_table_or_source_is_counted_apart(verdicts, other):
    found = verdicts(lost("a", "TS 9H", "2S 3S"), lost("b", "TS 9H", "2S 3S", **other))
    assert names(found) == ["verified", "verified"]


def test_ten_value_cards_of_unknown_rank_are_counted_together(verdicts):
    tens = [round_("X X", hand("X X", paid=10), id=str(n), shoe="s") for n in range(4)]
    found = verdicts(*tens, lost("last", "K 9", "2 3"))
    assert names(found) == ["verified"] * 4 + ["fault"]
    assert "17 ten-value cards" in found[-1]["findings"][0]["message"]


def test_a_round_that_comes_again_is_counted_once(verdicts):
    opened = round_("TS 9H", hand("2S 3S", "", None), id="a", shoe="s", status="open")
    settled = lost("a", "TS 9H", "2S 3S")
    assert names(verdicts(opened, settled, settled)) == ["verified"] * 3


def test_a_conflicting_version_is_not_counted(verdicts):
    found = verdicts(
        lost("a", "TS 9H", "2S 3S"), lost("a", "TS 9H", "2S 4S"), lost("b", "TD 9D", "4S 5S")
    )
    assert found[-1]["verdict"] == "verified"


def test_the_count_runs_on_across_imports_and_is_replayed(cutcard, history):
    for number in range(7):
        status = cutcard("import", history(lost(str(number), "TS 9H", "2S 3S"))).status
        assert status == cutcard("replay", number).status == (number == 6)
