"""What each feed check is given, and what it gives back."""

import hashlib
from collections.abc import Container, Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec
from sqlalchemy import Connection

from service.core.home import Home
from service.sources.saved import SavedSource

Failure = Literal["differs", "gap", "overdrawn", "late", "open"]


class Problem(NamedTuple):
    """One thing that is missing or does not add up."""

    id: str  # It changes with the figures, so that an acceptance does not cover other ones.
    state: Failure
    words: str
    facts: Mapping[str, Any]  # The same for programs, as JSON values.


class Context(NamedTuple):
    """What every check is given."""

    home: Home
    connection: Connection
    at: datetime  # The time of the check.
    saved: Mapping[str, SavedSource]
    accepted: Container[str]  # The ids of problems.


class Compared(NamedTuple):
    """One check of one source. Its problems are lazy: read them before the next source's."""

    source: str
    what: str  # A sentence on what was compared.
    problems: Iterable[Problem]


def problem_id(*identity: object) -> str:
    """Return the id for a check, a source, and whatever tells one of its problems from another."""
    return hashlib.sha256(msgspec.json.encode(identity, order="sorted")).hexdigest()[:16]
