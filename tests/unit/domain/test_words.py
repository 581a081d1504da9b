from domain.words import counted_with_verb, with_article
from tests.support.rounds import win
from tests.support.sheets import statement


def test_a_verb_agrees_with_its_number():
    said = [counted_with_verb(number, "is", "are") for number in (0, 1, 1200)]
    assert said == ["0 are", "1 is", "1,200 are"]


def test_an_article_fits_its_noun():
    assert [with_article(noun) for noun in ("bet", "adjustment")] == ["a bet", "an adjustment"]


def test_one_resolved_finding_is_told_in_the_singular(cutcard, history, desk):
    cutcard("import", file := history(win(paid=17), win("other", 16)))
    desk.make_good("/round?id=r")
    told = " ".join(cutcard("import", file).out.split())
    assert "1 has been adjusted or accepted, and 1 is unresolved" in told


def test_a_row_is_named_with_the_right_article(cutcard):
    assert "an adjustment has to name one" in cutcard("import", statement("1 adjustment 3 -")).err
