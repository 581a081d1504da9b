"""A clock that a test sets."""

from datetime import UTC, datetime


def set_clock(monkeypatch, time):
    """Stop `now()` at a time such as "03-02 09:00", in 2026 and UTC. 2 March is a Monday."""
    stopped = datetime.fromisoformat(f"2026-{time}").replace(tzinfo=UTC)
    fake = type("Clock", (), {"now": staticmethod(lambda zone: stopped)})
    monkeypatch.setattr("service.core.home.datetime", fake)
    return stopped
