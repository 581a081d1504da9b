"""Open a dispute, work on it and decide it."""

import unicodedata
from collections.abc import Callable, Sequence
from datetime import datetime

from eventsourcing.application import AggregateNotFoundError

from domain.casework.dispute import Dispute, mutate_dispute, opening, project_dispute
from domain.casework.events import DisputeDecided, Ruling
from domain.errors import InputError, UnknownError
from domain.streams import Entry, RoundKey, dispute_stream
from journal import free_text
from journal.free_text import FreeText
from projections.ledger.accounts import accounts_of
from projections.wallet.queries import rounds_in_the_wallet
from service.casework.cases import read_owner
from service.core.free_text import read_free_text, read_id, require_same_content
from service.core.home import Home, now
from service.core.retry import retry_if_stale
from service.rounds.replay import Replay, replay, replay_or_unrecorded


def load_dispute(home: Home, id_: str) -> Dispute:
    """Load a dispute from the journal, or raise UnknownError."""
    try:
        return home.journal.repository.get(dispute_stream(id_), projector_func=project_dispute)
    except AggregateNotFoundError:
        raise UnknownError(f"Unknown dispute {id_!r:.40}.") from None


def open_dispute(
    home: Home,
    id_: str,
    player: str,
    text: str,
    references: Sequence[str],
    received_at: datetime | None,
    by: str,
) -> None:
    """Open a dispute about the rounds that `references` name. A retry under its id does nothing."""
    stream, words = dispute_stream(read_id(id_, "D")), read_free_text(text, "The player's words")

    def attempt() -> None:
        at = now()
        entries = [Entry(stream, 1, opening(player, words.hash, received_at or at, by, at))]
        dispute = mutate_dispute(entries[0], None)
        for reference in references:
            for entry in dispute.add_round(_round_of(home, reference, player), by, at):
                entries.append(entry)
                dispute = mutate_dispute(entry, dispute)
        if home.journal.first_entry(stream):
            first = load_dispute(home, id_)
            is_same = (first.player, first.opened.by, first.rounds) == (player, by, dispute.rounds)
            is_same &= not received_at or first.opened.received_at == dispute.opened.received_at
            require_same_content(home, first.opened.words, words, is_same)
            return
        free_text.keep(home.private, words, [player])
        home.journal.save(*entries)
        # Store the words again: an erasure between those two steps could not warn of this dispute.
        free_text.keep(home.private, words, [player])

    retry_if_stale(attempt)


def add_round(home: Home, id_: str, reference: str, by: str) -> None:
    def command(dispute: Dispute) -> list[Entry]:
        return dispute.add_round(_round_of(home, reference, dispute.player), by, now())

    _execute(home, id_, command)


def remove_round(home: Home, id_: str, key: RoundKey, by: str) -> None:
    _execute(home, id_, lambda dispute: dispute.remove_round(key, by, now()))


def assign(home: Home, id_: str, owner: str, by: str) -> None:
    name = read_owner(home, owner, "disputes")
    _execute(home, id_, lambda dispute: dispute.assign(name, by, now()))


def reschedule(
    home: Home, id_: str, acknowledge_by: datetime, decide_by: datetime, by: str
) -> None:
    """Move the deadlines to acknowledge the dispute and to decide it."""
    _execute(home, id_, lambda dispute: dispute.reschedule(acknowledge_by, decide_by, by, now()))


def acknowledge(home: Home, id_: str, by: str) -> None:
    _execute(home, id_, lambda dispute: dispute.acknowledge(by, now()))


def add_note(home: Home, id_: str, key: str, text: str, by: str) -> None:
    """Add a note. A retry with the same `key` does nothing."""
    key, words = read_id(key, "N"), read_free_text(text, "A note")

    def command(dispute: Dispute) -> list[Entry]:
        if first := dispute.notes.get(key):
            require_same_content(home, first.note, words, first.by == by)
            return []
        return dispute.add_note(key, words.hash, by, now())

    _execute(home, id_, command, words)


def decide(home: Home, id_: str, turns: int, outcome: Ruling, text: str, by: str) -> None:
    """Uphold or reject a dispute, and record each round's verdict as the grounds.

    `turns` is how many decisions and reopenings the page showed, so that an old form cannot act.
    """
    words = read_free_text(text, "The reason")

    def command(dispute: Dispute) -> list[Entry]:
        if _is_retry(home, dispute, turns, by=by, action=outcome, reason=words.text):
            return []
        grounds = [replay_or_unrecorded(home, key).ground for key in dispute.rounds]
        return dispute.decide(outcome, words.hash, grounds, by, now())

    _execute(home, id_, command, words)


def reopen(home: Home, id_: str, turns: int, text: str, by: str) -> None:
    """Reopen a dispute. `turns` is how many decisions and reopenings the page showed."""
    words = read_free_text(text, "The reason")

    def command(dispute: Dispute) -> list[Entry]:
        if _is_retry(home, dispute, turns, by=by, action="reopened", reason=words.text):
            return []
        return dispute.reopen(words.hash, by, now())

    _execute(home, id_, command, words)


def _execute(
    home: Home, id_: str, command: Callable[[Dispute], list[Entry]], words: FreeText | None = None
) -> None:
    """Load the dispute, run the command on it and save the result, with any free text."""

    def attempt() -> None:
        dispute = load_dispute(home, id_)
        entries = command(dispute)
        if entries and words:
            free_text.keep(home.private, words, [dispute.player])
        home.journal.save(*entries)

    retry_if_stale(attempt)


def _is_retry(
    home: Home, dispute: Dispute, turns: int, *, by: str, action: str, reason: str
) -> bool:
    """Say whether this decision or reopening is already recorded.

    Raises InputError if a different one was recorded after the form's page was loaded.
    """
    if not (since := dispute.turns[turns:]):
        return False
    last = since[-1]
    last_action = last.outcome if isinstance(last, DisputeDecided) else "reopened"
    recorded = last.by, last_action, free_text.text_of(home.private, last.reason)
    if len(since) > 1 or recorded != (by, action, reason):
        raise InputError(f"Since that page was loaded, {last.by} has {last_action} the dispute.")
    return True


def _round_of(home: Home, reference: str, player: str) -> RoundKey:
    """Find a round that the player bet in, by its record or by the wallet's rows."""
    reference = unicodedata.normalize("NFC", reference.strip())
    try:
        replayed = replay(home, reference)
    except UnknownError as error:
        problem = str(error)
    else:
        record = replayed.judgement.record
        _require_the_same_book(home, replayed, player)
        if any(box.player == player for box in record.bettors):
            return record.source, record.round
        problem = f"{player} did not play in round {record.round}."
    with home.views.current() as connection:
        keys = rounds_in_the_wallet(connection, reference, player)
    if len(keys) > 1:
        choices = " or ".join("/".join(key) for key in keys)
        problem = f"Several sources have a round {reference!r}: name {choices}."
    if len(keys) != 1:
        raise InputError(problem)
    return keys[0]


def _require_the_same_book(home: Home, replayed: Replay, player: str) -> None:
    if replayed.opened.book == "play":
        with home.views.current() as connection:
            if any(account.book == "real" for account in accounts_of(connection, player)):
                raise InputError(
                    f"Round {replayed.opened.round} was for play money, and the imported player "
                    f"{player} may be another person."
                )
