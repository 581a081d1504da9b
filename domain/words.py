"""Small pieces of English."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """Return the number and its noun: "1 round", "1,200 rounds"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def counted_with_verb(number: int, singular: str, plural: str) -> str:
    """Return the number and the verb that agrees with it: "1 is", "2 are"."""
    return f"{number:,} {singular if number == 1 else plural}"


def with_article(noun: str) -> str:
    """Return one of our own nouns after "a" or "an". It goes by the first letter, not the sound."""
    return f"{'an' if noun.startswith(tuple('aeiou')) else 'a'} {noun}"


def join_with_and(names: Sequence[str]) -> str:
    """Join names as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
