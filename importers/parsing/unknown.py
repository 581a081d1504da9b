"""Keep the words of a source that its reader does not know, so that no round is lost for them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any
from unicodedata import normalize

from domain.events import UnknownKind
from domain.rounds.record import Unknown
from importers.parsing.fields import MAX_TEXT_LENGTH, UNSTORABLE, quoted, read_text

MAX_UNKNOWN_WORDS = 16  # On a round, a box or a bet behind.


def unknown_word(what: UnknownKind, value: object) -> dict[str, Any]:
    """Return an entry for `unknown` in round history. The value may be of any type."""
    word = value if isinstance(value, str) and value.strip() else quoted(value)
    return {"what": what, "word": read_word(word)}


def unknown_decisions(
    words: Iterable[object], hands: Sequence[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Return the entries for a box's unknown decisions.

    If two hands have the same card, the word may be a split that lists a card twice. Then it is
    an unknown form too, so that those cards are not counted.
    """
    entries = [unknown_word("decision", word) for word in words]
    cards = [card for hand in hands for card in set(hand["cards"])]
    if entries and len(set(cards)) < len(cards):
        entries.append(entries[0] | {"what": "form"})
    return entries


def read_word(value: object) -> str:
    """Read a source's word, and cut it to the length that can be stored. Raises ValidationError."""
    if isinstance(value, str):
        text = UNSTORABLE.sub("\N{REPLACEMENT CHARACTER}", normalize("NFC", value.strip()))
        value = text[:MAX_TEXT_LENGTH]
    return read_text(value)


def kept_words(
    entries: Iterable[dict[str, Any]], warn: Callable[[str], None]
) -> tuple[Unknown, ...]:
    """Return the words to record, in order and each once, and warn of them.

    Above the limit, a game or a form is kept first, since it says that the cards are in doubt.
    """
    words = sorted({Unknown(entry["what"], entry["word"]) for entry in entries})
    by_weight = sorted(words, key=lambda word: (word.what != "game", word.what != "form"))
    kept = tuple(sorted(by_weight[:MAX_UNKNOWN_WORDS]))
    kinds = {word: what for what, word in reversed(kept)}  # One that is a form too counts once.
    for word, what in reversed(kinds.items()):
        warn(f"{_not_understood(what, word)}, so rounds with it cannot be verified")
    return kept


def _not_understood(what: UnknownKind, word: str) -> str:
    if what == "form":  # Its word is a hint at what does not fit, such as "no dealer".
        return f"a layout of cards or money is not understood ({quoted(word)})"
    return f"the {what} {quoted(word)} is not understood"
