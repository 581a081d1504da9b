"""Small pieces of English."""

from collections.abc import Sequence
from decimal import Decimal


def counted(number: int, noun: str) -> str:
    """Return the number and its noun: "1 round", "1,200 rounds"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def counted_with_verb(number: int, singular: str, plural: str) -> str:
    """Return the number and the verb that agrees with it: "1 is", "2 are"."""
    return f"{number:,} {singular if number == 1 else plural}"


def percent_of(part: int, whole: int) -> Decimal:
    """Return a share that is 100 only for all, and 0 only for nothing.

    It is rounded down to one decimal, or to the first decimal that is not 0.
    """
    decimals = 1
    while not (units := 100 * 10**decimals * part // whole) and part:
        decimals += 1
    return Decimal(units) / Decimal(10**decimals)


def with_article(noun: str) -> str:
    """Return one of our own nouns after "a" or "an". It goes by the first letter, not the sound."""
    return f"{'an' if noun.startswith(tuple('aeiou')) else 'a'} {noun}"


def join_with_and(names: Sequence[str]) -> str:
    """Join names as "a, b and c"."""
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def first_few(names: Sequence[str], most: int) -> str:
    """List at most `most` names, and count the others: "a, b and 3 more"."""
    others = len(names) - most
    return ", ".join(names[:most]) + (f" and {others:,} more" if others > 0 else "")


def make_storable(text: str) -> str:
    """Replace what UTF-8 cannot hold, such as the undecodable bytes of a file's name."""
    return text.encode(errors="replace").decode()
