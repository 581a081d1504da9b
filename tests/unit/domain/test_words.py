import pytest

from domain.words import counted_with_verb, first_few, percent_of, with_article


def test_a_verb_agrees_with_its_number():
    said = [counted_with_verb(number, "is", "are") for number in (0, 1, 1200)]
    assert said == ["0 are", "1 is", "1,200 are"]


def test_names_beyond_the_first_few_are_counted():
    assert [first_few(list("abc"), most) for most in (2, 3)] == ["a, b and 1 more", "a, b, c"]


def test_an_article_fits_its_noun():
    assert [with_article(noun) for noun in ("bet", "adjustment")] == ["a bet", "an adjustment"]


@pytest.mark.parametrize(
    ("part", "whole", "percent"),
    [
        (0, 5, "0"),
        (5, 5, "100"),
        (2, 3, "66.6"),
        (10**30 - 1, 10**30, "99.9"),
        (3, 10**7, "0.00003"),
    ],
)
def test_a_share_is_never_rounded_to_all_or_to_nothing(part, whole, percent):
    assert f"{percent_of(part, whole):f}" == percent
