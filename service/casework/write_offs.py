"""Write off what players are owed: one person proposes it, and another approves or declines."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import Connection

from domain.casework.events import Owed, WriteOffDeclined, WriteOffListed, WriteOffProposed
from domain.casework.write_off import WriteOff, write_off_from
from domain.errors import InputError, UnknownError
from domain.events import Event
from domain.money import Currency
from domain.streams import Entry, entries, write_off_stream
from journal import free_text
from projections.findings.queries import TrackedFinding, findings_by_id
from projections.runner.views import position_of
from service.auth.two_people import require_two_people
from service.casework.adjustments import DECISIVE
from service.core.free_text import is_same_text, read_free_text
from service.core.home import Home, now
from service.core.retry import retry_if_stale


def load_write_off(home: Home, id_: str) -> WriteOff:
    """Load a write-off from the journal, or raise UnknownError."""
    if events := home.journal.read(write_off_stream(id_)):
        return write_off_from(id_, events)
    raise UnknownError(f"Unknown write-off {id_!r:.40}.")


def proposal_of(id_: str, findings: Sequence[TrackedFinding], reason: str, by: str) -> list[Entry]:
    """Return the entries that propose to accept some findings of one incident."""
    shares = [share for found in findings for share in found.shares if share.may_be_owed]
    totals: Counter[Currency] = Counter()
    for share in shares:
        totals[share.currency] += share.remaining or 0
    owed = tuple(Owed(*currency, amount) for currency, amount in sorted(totals.items()) if amount)
    unknown = sum(share.remaining is None for share in shares)
    events: list[Event] = [
        WriteOffProposed(by, now(), reason, findings[0].incident, len(findings), owed, unknown),
        *(
            WriteOffListed(found.source, found.round, found.finding.id, found.facts)
            for found in findings
        ),
    ]
    return entries(write_off_stream(id_), events)


def approve(home: Home, id_: str, by: str) -> bool:
    """Accept a write-off's findings, unless any has changed. Return False if it was approved."""

    def attempt() -> bool:
        with home.views.current() as connection:
            write_off, seen = load_write_off(home, id_), position_of(connection)
            approval = write_off.approve(by, now())
            require_two_people(home, write_off.proposed.by, by)
            if approval and (change := change_in(write_off, findings_in(connection, write_off))):
                raise InputError(
                    f"Cannot approve it: {change}. Decline it, and have it proposed afresh."
                )
        home.journal.save(*approval, after=seen, conflicts_with=DECISIVE)
        return bool(approval)

    return retry_if_stale(attempt)


def decline(home: Home, id_: str, reason: str, by: str) -> None:
    """Decline a write-off. A retry by the same person with the same reason does nothing."""
    words = read_free_text(reason, "The reason")

    def attempt() -> None:
        write_off = load_write_off(home, id_)
        answer = write_off.answer
        if (
            isinstance(answer, WriteOffDeclined)
            and answer.by == by
            and is_same_text(home, answer.reason, words)
        ):
            return
        declined = write_off.decline(words.hash, by, now())
        free_text.keep(
            home.private, words, free_text.players_of(home.private, write_off.proposed.reason)
        )
        home.journal.save(*declined)

    retry_if_stale(attempt)


def findings_in(connection: Connection, write_off: WriteOff) -> dict[str, TrackedFinding]:
    """Return a write-off's findings as they are now, by id. Any that have gone are left out."""
    return findings_by_id(connection, [line.finding for line in write_off.lines])


def change_in(write_off: WriteOff, findings: dict[str, TrackedFinding]) -> str | None:
    """Describe the first finding that is no longer as it was proposed, if there is one."""
    for line in write_off.lines:
        found = findings.get(line.finding)
        if found is None:
            change = "has cleared or been retracted"
        elif found.state != "open":
            change = "is in an adjustment" if found.state == "proposed" else f"is {found.state}"
        elif found.facts != line.facts:
            change = "has other money or cards than when this was proposed"
        else:
            continue
        return f"a finding{f' in round {line.round}' if line.round else ''} {change}"
    return None
