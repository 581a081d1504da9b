"""Parse cards and actions, one at a time or several in a cell."""

import re
import unicodedata
from typing import get_args

from marshmallow import ValidationError

from domain.cards import EVERY_CARD, RANK_NAMES, RANKS, SUIT_NAMES, SUIT_SIGNS, Card
from domain.events import Action
from importers.parsing.fields import quoted

SEPARATORS = r"\s,;|/+>\[\]'\""  # Between the items in a cell, as part of a character class.

_BETWEEN_ITEMS = re.compile(f"[{SEPARATORS}-]+")
_BETWEEN_PHRASES = re.compile(f"(?:(?! )[{SEPARATORS}])+")
_SUITS = {name.upper(): suit for suit, name in SUIT_NAMES.items()}
_RANKS = {RANK_NAMES[rank].upper(): rank for rank in RANKS} | {"10": "T"}
_SIGNS_TO_LETTERS = str.maketrans(
    {sign: suit for suit, sign in SUIT_SIGNS.items()}
    | dict(zip("♤♡♢♧", "SHDC", strict=True))
    | {"\N{VARIATION SELECTOR-15}": "", "\N{VARIATION SELECTOR-16}": ""}
)
_RANK_WORD = re.compile(rf"\b({'|'.join(_RANKS)})(?![0-9])(?![A-Z]{{2}})")
_SUIT_WORD = re.compile(rf"[ _]*(?:OF[ _]+)?({'|'.join(name[:-1] for name in _SUITS)})S?\b")
_SIGN_FIRST = re.compile(r"(?<![0-9A-Z])([♠♥♦♣♤♡♢♧])(10|[A2-9TJQKX])\b")
_SIGN_APART = re.compile(r"\s+(?=[♠♥♦♣♤♡♢♧])")
_SUITED = re.compile("(?:10|[A2-9TJQKX])[SHDC]")
_CARDS = {card: card for card in EVERY_CARD}

_ACTIONS: dict[str, Action] = {action: action for action in get_args(Action)}
_ACTIONS |= {"stay": "stand", "stick": "stand", "stood": "stand", "twist": "hit"}
_ACTIONS |= {"doubled": "double", "surrendered": "surrender"}
_ACTIONS |= {"doubledown": "double", "doubleddown": "double", "evenmoney": "even-money"}
_ACTIONS |= {"cashout": "cash-out", "cashedout": "cash-out"}
_INSIDE_ONE_ACTION = re.compile(
    r"(?:(?<=double)|(?<=doubled))[\s_-]+(?=down)|(?<=even)[\s_-]+(?=money)"
    r"|(?:(?<=cash)|(?<=cashed))[\s_-]+(?=out)",
    re.IGNORECASE,
)


def read_cards(text: str) -> list[Card]:
    """Read a cell such as `10h, A♠` or `ten of hearts`. Raises ValidationError."""
    words = text.split()
    if not all(map(_CARDS.__contains__, words)):
        words = _BETWEEN_ITEMS.split(_in_letters(text))
        words = [card for word in words if word for card in _split_joined(word)]
    if unknown := [word for word in words if word not in _CARDS]:
        raise _unknown_card(unknown[0])
    return words


def read_card(value: object) -> Card:
    if type(value) is str and value in _CARDS:
        return value
    if type(value) in (str, int) and len(cards := read_cards(str(value)[:99])) == 1:
        return cards[0]
    raise _unknown_card(value)


def read_actions(text: str) -> list[Action]:
    """Read a cell such as `split, double down`. Raises ValidationError."""
    return [read_action(word.lower()) for word in _words_in(_normalised(text))]


def sort_actions(text: str) -> tuple[list[Action], list[str]]:
    """Return the actions in a cell, and the words in it that are not actions, as written.

    A phrase such as `Take Offer` stays whole. Codes such as `H S` are taken apart.
    """
    actions: list[Action] = []
    unknown: list[str] = []
    for phrase in _BETWEEN_PHRASES.split(_normalised(text)):
        words = _words_in(phrase)
        actions += [_ACTIONS[word.lower()] for word in words if word.lower() in _ACTIONS]
        others = [word for word in words if word.lower() not in _ACTIONS]
        is_one_name = others == words and any(len(word) > 2 for word in words)
        unknown += [phrase.strip()] if is_one_name else others
    return actions, unknown


def _words_in(actions: str) -> list[str]:
    return list(filter(None, _BETWEEN_ITEMS.split(_INSIDE_ONE_ACTION.sub("", actions))))


def read_action(value: object) -> Action:
    if isinstance(value, str):
        word = (
            value if value in _ACTIONS else _INSIDE_ONE_ACTION.sub("", _normalised(value).lower())
        )
        if action := _ACTIONS.get(word):
            return action
    raise ValidationError(f"must be one of {', '.join(get_args(Action))}, not {quoted(value)}")


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip()


def _in_letters(text: str) -> str:
    """Replace the names and signs of ranks and suits with their letters."""
    text = _SIGN_APART.sub("", _SIGN_FIRST.sub(r"\2\1", _normalised(text).upper())).translate(
        _SIGNS_TO_LETTERS
    )
    text = _RANK_WORD.sub(lambda word: _RANKS[word[1]], text.replace("_", " "))
    return _SUIT_WORD.sub(lambda word: _SUITS[f"{word[1]}S"], text)


def _split_joined(word: str) -> list[str]:
    """Split a word such as `AS10H` into cards. One without suits is ambiguous, and stays whole."""
    cards = _SUITED.findall(word)
    return [card.replace("10", "T") for card in cards] if "".join(cards) == word else [word]


def _unknown_card(value: object) -> ValidationError:
    return ValidationError(
        f"unknown card {quoted(value)}: write a rank (A 2-9 T J Q K X), then a suit (S H D C)"
    )
