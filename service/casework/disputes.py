"""Open a dispute, work on it and decide it."""

import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime

from domain.casework import events as d
from domain.casework.dispute import Dispute, opening
from domain.errors import InputError, UnknownError
from domain.events import Event
from domain.streams import RoundKey, dispute_stream, entries
from journal import free_text
from journal.free_text import Words
from projections.queries.accounts import accounts_of, rounds_in_the_wallet
from service.auth import users
from service.core.free_text import read_id, read_words, require_a_retry
from service.core.home import Home, now
from service.core.plans import until_it_commits
from service.rounds.replay import Replay, replay, replay_or_unrecorded


def dispute_named(home: Home, id_: str) -> Dispute:
    if events := home.journal.read(dispute_stream(id_)):
        return Dispute(id_, events)
    raise UnknownError(f"Unknown dispute {id_!r:.40}.")


def open_dispute(
    home: Home,
    id_: str,
    player: str,
    text: str,
    references: Sequence[str],
    received_at: datetime | None,
    by: str,
) -> None:
    stream, words = dispute_stream(read_id(id_, "D")), read_words(text, "The player's words")

    def attempt() -> None:
        at = now()
        events: list[Event] = [opening(player, words.hash, received_at or at, by, at)]
        for reference in references:
            events += Dispute(id_, events).add_round(_round_of(home, reference, player), by, at)
        if home.journal.first_entry(stream):
            first, again = dispute_named(home, id_), Dispute(id_, events)
            is_same = (first.player, first.opened.by, first.rounds) == (player, by, again.rounds)
            is_same &= not received_at or first.opened.received_at == again.opened.received_at
            require_a_retry(home, first.opened.words, words, is_same)
            return
        free_text.keep(home.private, words, [player])
        home.journal.append(entries(stream, events))

    until_it_commits(attempt)


def add_round(home: Home, id_: str, reference: str, by: str) -> None:
    _change(home, id_, lambda x: x.add_round(_round_of(home, reference, x.player), by, now()))


def remove_round(home: Home, id_: str, key: RoundKey, by: str) -> None:
    _change(home, id_, lambda x: x.remove_round(key, by, now()))


def assign(home: Home, id_: str, owner: str, by: str) -> None:
    user = users.user_named(home, owner)
    if user.is_disabled or not user.may("analyst"):
        raise InputError(f"{user.name} may not work on disputes, and so cannot own one.")
    _change(home, id_, lambda x: x.assign(user.name, by, now()))


def reschedule(home: Home, id_: str, deadlines: tuple[datetime, datetime], by: str) -> None:
    _change(home, id_, lambda x: x.reschedule(*deadlines, by, now()))


def acknowledge(home: Home, id_: str, by: str) -> None:
    _change(home, id_, lambda x: x.acknowledge(by, now()))


def add_note(home: Home, id_: str, key: str, text: str, by: str) -> None:
    key, words = read_id(key, "N"), read_words(text, "A note")

    def note(dispute: Dispute) -> list[Event]:
        if first := dispute.notes.get(key):
            require_a_retry(home, first.note, words, first.by == by)
            return []
        return dispute.note(key, words.hash, by, now())

    _change(home, id_, note, words)


def decide(home: Home, id_: str, turns: int, outcome: d.Ruling, text: str, by: str) -> None:
    """`turns` is how many decisions and reopenings the page showed, so an old form cannot act."""
    words = read_words(text, "The reason")

    def decision(dispute: Dispute) -> list[Event]:
        if _was_sent(home, dispute, turns, (by, outcome, words.text)):
            return []
        grounds = [replay_or_unrecorded(home, key).ground for key in dispute.rounds]
        return dispute.decide(outcome, words.hash, grounds, by, now())

    _change(home, id_, decision, words)


def reopen(home: Home, id_: str, turns: int, text: str, by: str) -> None:
    words = read_words(text, "The reason")

    def reopening(dispute: Dispute) -> list[Event]:
        was_sent = _was_sent(home, dispute, turns, (by, "reopened", words.text))
        return [] if was_sent else dispute.reopen(words.hash, by, now())

    _change(home, id_, reopening, words)


def _was_sent(home: Home, dispute: Dispute, turns: int, form: tuple[str, str, str]) -> bool:
    if not (since := dispute.turns[turns:]):
        return False
    last = since[-1]
    did = last.outcome if isinstance(last, d.DisputeDecided) else "reopened"
    if since[1:] or form != (last.by, did, free_text.text_of(home.private, last.reason)):
        raise InputError(f"Since that page was loaded, {last.by} has {did} the dispute.")
    return True


def _round_of(home: Home, reference: str, player: str) -> RoundKey:
    """Find a round that the player bet in, by its record or by the wallet's rows."""
    reference = unicodedata.normalize("NFC", reference.strip())
    try:
        replayed = replay(home, reference)
    except UnknownError as error:
        refusal = str(error)
    else:
        record = replayed.judgement.record
        _require_the_same_book(home, replayed, player)
        if any(box.player == player for box in record.boxes):
            return record.source, record.round
        refusal = f"{player} did not play in round {record.round}."
    with home.views.current() as connection:
        keys = rounds_in_the_wallet(connection, reference, player)
    if len(keys) > 1:
        choices = " or ".join("/".join(key) for key in keys)
        refusal = f"Several sources have a round {reference!r}: name {choices}."
    if len(keys) != 1:
        raise InputError(refusal)
    return keys[0]


def _require_the_same_book(home: Home, replayed: Replay, player: str) -> None:
    if replayed.opened.book == "play":
        with home.views.current() as connection:
            if any(account.book == "real" for account in accounts_of(connection, player)):
                raise InputError(
                    f"Round {replayed.opened.round} was for play money, and the imported player "
                    f"{player} may be another person."
                )


def _change(
    home: Home, id_: str, command: Callable[[Dispute], list[Event]], words: Words | None = None
) -> None:
    def attempt() -> None:
        dispute = dispute_named(home, id_)
        events = command(dispute)
        if events and words:
            free_text.keep(home.private, words, [dispute.player])
        home.journal.append(entries(dispute_stream(id_), events, after=len(dispute.events)))

    until_it_commits(attempt)
