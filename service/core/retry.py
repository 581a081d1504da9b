"""Try a write again if another writer got to the journal first."""

from collections.abc import Callable
from typing import TypeVar

from journal.journal import StaleWriteError

MAX_ATTEMPTS = 100

Result = TypeVar("Result")


def retry_if_stale(attempt: Callable[[], Result]) -> Result:
    """Call the function again after each StaleWriteError, up to `MAX_ATTEMPTS` times in all."""
    for _ in range(MAX_ATTEMPTS - 1):
        try:
            return attempt()
        except StaleWriteError:
            continue
    return attempt()
