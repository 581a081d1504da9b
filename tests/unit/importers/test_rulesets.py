from pathlib import Path

import pytest

from domain.clauses import clauses
from domain.errors import CutcardError
from domain.rules import PairOdds, digest_of
from importers.rulesets.loading import game, load_ruleset
from importers.supplier import all_suppliers
from tests.support.rounds import rules

BASE = 'extends = "five-box"\n'


def loaded(text, name="house.toml"):
    Path(name).write_text(text)
    return load_ruleset(name)


def test_a_ruleset_extends_another_and_is_named_after_its_file():
    house = loaded(BASE + "decks = 8\n[pairs]\nperfect = 25")
    assert (house.name, house.decks, house.boxes) == ("house", 8, 5)
    assert house.pairs == PairOdds("5:1", "10:1", "25:1")


def test_a_ruleset_extends_a_file_beside_it_and_can_lift_a_limit():
    Path("rules").mkdir()
    loaded('extends = "chips"\nmax_bet = 99.5', "rules/base.toml")
    house = loaded('extends = "base.toml"\nmin_bet = false', "rules/house.toml")
    assert (house.min_bet, str(house.max_bet), house.free_split) == (None, "99.5", True)


def test_the_digest_follows_the_values_and_not_how_they_are_written():
    one = digest_of(loaded(BASE + "min_bet = 20\ncut_card = 0.5"))
    assert one == digest_of(loaded(BASE + 'cut_card = 0.50\nmin_bet = "20.00"'))
    assert one != digest_of(loaded(BASE + "min_bet = 20\ncut_card = 0.6"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (BASE + "blackjack_pay = '6:5'", r"blackjack_pay is not a setting \(did you mean"),
        (BASE + "decks = 9", "decks must be a whole number from 1 to 8, not 9"),
        (BASE + "decks = true", "decks must be a whole number"),
        (BASE + "cut_card = 75", "cut_card must be a share from 0 to 1"),
        (BASE + "cut_card = nan", "cut_card NaN is not"),
        (BASE + "blackjack_pays = 1.5", "blackjack_pays must be odds"),
        (BASE + "insurance_pays = '2:0'", "insurance_pays must be odds"),
        (BASE + "dealer = 'h17'", "dealer must be one of stand-17, hit-soft-17"),
        (BASE + "free_split = 'no'", "free_split must be true or false"),
        (BASE + "pairs = true", "pairs must be false, or a table"),
        (BASE + "pairs = { colored = 12 }", "pairs.colored is not one of"),
        (BASE + "dealer = 'match-best-hand'", "needs boxes = 1"),
        (BASE + "insurance = 'from-bet'", 'peek is "never"'),
        (BASE + "surrender = 'late'", 'peek is "never"'),
        (BASE + "min_bet = 5\nmax_bet = 2", "min_bet is more than max_bet"),
        ("name = 'bare'", "missing decks, cut_card, .* extends"),
        ("extends = 'six-box'", "Unknown ruleset 'six-box'"),
        ("extends = 'house.toml'", "leads back to itself"),
        ("decks = ", "not valid TOML"),
    ],
)
def test_a_wrong_ruleset_is_refused_by_name(text, cause):
    with pytest.raises(CutcardError, match=cause):
        loaded(text)


CHANGES = {
    **{"decks": 2, "cut_card": "0.5", "boxes": 3, "min_bet": 5, "max_bet": 50, "max_hands": 2},
    **{"blackjack_pays": "6:5", "insurance_pays": "3:1", "ties": "dealer", "peek": "ace-or-ten"},
    **{"dealer": "hit-soft-17", "dealer_blackjack_takes": "opening-bet", "insurance": "from-bet"},
    **{"insure_blackjack": True, "double": "9-11", "double_after_split": False, "split": "rank"},
    **{"free_split": True, "resplit_aces": True, "hit_split_aces": True, "surrender": "late"},
    **{"pairs": False, "rounding": "up"},
}


@pytest.mark.parametrize("setting", CHANGES)
def test_every_setting_shows_in_the_plain_words(setting):
    changed = rules(**{"peek": "ace", setting: CHANGES[setting]})
    assert clauses(changed) != clauses(rules(peek="ace"))


def test_the_command_lists_the_games_and_prints_one(cutcard):
    names = [line["name"] for line in cutcard("rules", "--json").lines]
    assert names == ["chips", "five-box", *sorted(names[2:])]
    assert {"evolution-assumed", "liqd", "stake", *all_suppliers()} <= set(names)
    assert "five-box" in cutcard("rules").out
    printed = cutcard("rules", "chips").out
    assert all(clause in printed for clause in clauses(game("chips")).values())
    assert "The smallest bet is 20." in printed
