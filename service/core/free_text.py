"""What staff and players write: read it, tell a retry of it, and erase a player's."""

import re
import secrets
import unicodedata

from domain.errors import InputError
from domain.words import counted
from journal import free_text
from journal.free_text import Words
from service.core.audit_log import record_act
from service.core.home import Home

MAX_WORDS_LENGTH = 10_000

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # No letter that is misheard as a digit.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def new_id(letter: str) -> str:
    """A form is given it beforehand, and so it is also the key that makes a retry harmless."""
    return f"{letter}-{''.join(secrets.choice(_ALPHABET) for _ in range(8))}"


def read_id(text: str, letter: str) -> str:
    if not re.fullmatch(f"{letter}-[{_ALPHABET}]{{8}}", text):
        raise InputError("The form has lost its key. Load the page again.")
    return text


def read_words(text: str, what: str) -> Words:
    text = unicodedata.normalize("NFC", _UNPRINTABLE.sub(" ", text.replace("\r\n", "\n"))).strip()
    if not text:
        raise InputError(f"{what} cannot be left empty.")
    if len(text) > MAX_WORDS_LENGTH:
        raise InputError(f"{what} is over the limit of {MAX_WORDS_LENGTH:,} characters.")
    return Words(text)


def require_a_retry(home: Home, stored: str, words: Words, is_same: bool) -> None:
    """For a key that has been used."""
    if not is_same or free_text.text_of(home.private, stored) != words.text:
        raise InputError(
            "This form was sent before with other content, and that stands. "
            "Send it once more to add this as well."
        )


def erase(home: Home, player: str, by: str) -> int:
    with free_text.erasing(home.private, player) as erased:
        if erased:
            record_act(home, by, "texts-erased", player, counted(erased, "text"))
    return erased
