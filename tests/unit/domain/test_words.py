from domain.words import counted_with_verb, with_article


def test_a_verb_agrees_with_its_number():
    said = [counted_with_verb(number, "is", "are") for number in (0, 1, 1200)]
    assert said == ["0 are", "1 is", "1,200 are"]


def test_an_article_fits_its_noun():
    assert [with_article(noun) for noun in ("bet", "adjustment")] == ["a bet", "an adjustment"]
