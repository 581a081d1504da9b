"""The audit log: what staff do that changes no verdict, balance or case, such as signing in."""

from domain.casework.events import StaffActed
from domain.streams import Entry, staff_stream
from service.core.home import Home, now
from service.core.retry import retry_if_stale


def record_action(
    home: Home, by: str, action: str, subject: str | None = None, detail: str | None = None
) -> None:
    """Append an entry to the audit log of the user `by`."""

    def attempt() -> None:
        version = home.journal.version_of(staff_stream(by)) + 1
        event = StaffActed(by, now(), action, subject, detail)
        home.journal.append([Entry(staff_stream(by), version, event)])

    retry_if_stale(attempt)
