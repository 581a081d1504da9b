"""A home's settings. Each change is an event, so a checkpoint has the settings of its time."""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from domain.casework.events import SettingChanged
from domain.errors import InputError
from domain.streams import Entry, setting_stream
from journal.journal import StaleWriteError
from journal.reader import Reader
from service.core.home import HAS_NEW_DEFAULTS, Home, now
from service.core.retry import retry_if_stale

MAX_OPERATOR_LENGTH = 200
MAX_REGULATOR_DAYS = 250
USUAL_REGULATOR_DAYS = 5


class Settings(NamedTuple):
    operator: str | None  # The name that reports give.
    two_person_write_off: bool
    regulator_days: int  # The working days within which the regulator is told of an incident.


def _read_operator(text: str) -> str:
    if not text or not text.isprintable() or len(text) > MAX_OPERATOR_LENGTH:
        raise ValueError(f"one line of up to {MAX_OPERATOR_LENGTH} characters")
    return text


def _read_switch(text: str) -> str:
    if text.lower() not in ("on", "off"):
        raise ValueError("on or off")
    return text.lower()


def _read_days(text: str) -> str:
    if text not in map(str, range(1, MAX_REGULATOR_DAYS + 1)):
        raise ValueError(f"a whole number from 1 to {MAX_REGULATOR_DAYS}")
    return text


# Each returns the value as it is stored, or raises ValueError with what it should be.
_READERS: dict[str, Callable[[str], str]] = {
    "operator": _read_operator,
    "two-person-write-off": _read_switch,
    "regulator-days": _read_days,
}
SETTING_NAMES = tuple(_READERS)


def settings_of(home: Home) -> Settings:
    write_off = _last_value(home.journal, "two-person-write-off")
    is_on = write_off == "on" if write_off else bool(home.private.setting(HAS_NEW_DEFAULTS))
    return Settings(
        operator=operator_in(home.journal),
        two_person_write_off=is_on,
        regulator_days=int(_last_value(home.journal, "regulator-days") or USUAL_REGULATOR_DAYS),
    )


def operator_in(journal: Reader) -> str | None:
    """Return the operator's name, if it has been set."""
    return _last_value(journal, "operator")


def regulator_days_in(journal: Reader) -> Callable[[datetime], int]:
    """Return a function that gives the setting `regulator-days` as it was at any time."""
    events = journal.read(setting_stream("regulator-days"))
    changes = [event for event in reversed(events) if isinstance(event, SettingChanged)]

    def days_at(time: datetime) -> int:
        return next((int(each.value) for each in changes if each.at <= time), USUAL_REGULATOR_DAYS)

    return days_at


def change_setting(home: Home, name: str, text: str, by: str) -> None:
    """Record a setting's new value, unless it was last set to the same."""
    try:
        value = _READERS[name](text.strip())
    except ValueError as error:
        raise InputError(f"The setting {name} has to be {error}.") from None

    def attempt() -> None:
        version = home.journal.version_of(stream := setting_stream(name))
        if _last_value(home.journal, name) != value:
            home.journal.append([Entry(stream, version + 1, SettingChanged(by, now(), value))])

    retry_if_stale(attempt)


def record_new_defaults(home: Home, by: str) -> None:
    """Put a new home's defaults in the journal, so that losing the private store changes none.

    This waits for the home's first user, since nothing can be written off without one.
    """
    stream = setting_stream("two-person-write-off")
    if not home.journal.version_of(stream) and home.private.setting(HAS_NEW_DEFAULTS):
        with suppress(StaleWriteError):  # Someone has set it meanwhile.
            home.journal.append([Entry(stream, 1, SettingChanged(by, now(), "on"))])


def _last_value(journal: Reader, name: str) -> str | None:
    last = journal.last_entry(setting_stream(name))
    return last.event.value if last and isinstance(last.event, SettingChanged) else None
