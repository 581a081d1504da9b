"""Check and erase the free text that people write, and make the ids of the forms it comes in."""

import re
import secrets
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection

from domain.errors import InputError
from domain.words import counted, first_few
from journal import free_text
from journal.free_text import FreeText
from projections.disputes.queries import undecided_of
from service.core.audit_log import record_action
from service.core.home import Home

MAX_TEXT_LENGTH = 10_000
_MAX_DISPUTES_NAMED = 10

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # No letter that is misheard as a digit.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def new_id(prefix: str) -> str:
    """Return a random id such as `D-7K2M9QXA`. A form gets it in advance, so a retry repeats it."""
    return f"{prefix}-{''.join(secrets.choice(_ALPHABET) for _ in range(8))}"


def read_id(text: str, prefix: str) -> str:
    """Check an id that `new_id` made, as it comes back in a form."""
    if not re.fullmatch(f"{prefix}-[{_ALPHABET}]{{8}}", text):
        raise InputError("The form has lost its key. Load the page again.")
    return text


def read_free_text(text: str, what: str) -> FreeText:
    """Clean up typed text, and check its length. `what` names it in an error."""
    text = unicodedata.normalize("NFC", _UNPRINTABLE.sub(" ", text.replace("\r\n", "\n"))).strip()
    if not text:
        raise InputError(f"{what} cannot be left empty.")
    if len(text) > MAX_TEXT_LENGTH:
        raise InputError(f"{what} is over the limit of {MAX_TEXT_LENGTH:,} characters.")
    return FreeText(text)


def is_same_text(home: Home, stored_hash: str, words: FreeText) -> bool:
    """Whether a stored text says the same as one that was just typed."""
    return free_text.text_of(home.private, stored_hash) == words.text


def require_same_content(home: Home, stored_hash: str, words: FreeText, is_same: bool) -> None:
    """Refuse a form whose id was used before, unless its text and the rest (`is_same`) match."""
    if not (is_same and is_same_text(home, stored_hash, words)):
        raise InputError(
            "This form was sent before with other content, and that stands. "
            "Send it once more to add this as well."
        )


class Erasure(NamedTuple):
    """What erasing a player's free text would take away."""

    texts: int
    shared: int  # How many of them are about other players too.
    undecided: list[str]  # The ids of the player's disputes that are still to be decided.


def erasure_of(home: Home, connection: Connection, player: str) -> Erasure:
    return Erasure(
        free_text.count_of(home.private, player),
        free_text.count_shared(home.private, player),
        undecided_of(connection, player),
    )


def erase(home: Home, player: str, by: str, confirmed: Collection[str] = ()) -> int:
    """Erase all free text about a player, and return how many texts there were.

    Raises InputError, and erases nothing, if they have an undecided dispute that is not among
    the `confirmed` ids.
    """
    _undecided_now(home, player)  # Catch the views up before the private store is locked.
    with free_text.erasing(home.private, player) as erased:
        if erased:
            undecided = _undecided_now(home, player)
            if unconfirmed := [id_ for id_ in undecided if id_ not in confirmed]:
                raise InputError(
                    f"Nothing was erased. Of the disputes of {player}, not decided yet: "
                    f"{first_few(unconfirmed, _MAX_DISPUTES_NAMED)}. Decide first, or tick the "
                    "box that erases undecided complaints too."
                )
            detail = counted(erased, "text")
            if undecided:
                detail += f", with undecided {first_few(undecided, _MAX_DISPUTES_NAMED)}"
            record_action(home, by, "texts-erased", player, detail)
    return erased


def _undecided_now(home: Home, player: str) -> list[str]:
    with home.views.current() as connection:
        return undecided_of(connection, player)
