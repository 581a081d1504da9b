"""What runs on a cluster's machines: say which software they have, and run a task."""

import gc
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

Versions = dict[str, str]

_PACKAGES = "cli domain importers journal projections proofs replay service web"

_one_at_a_time = threading.Lock()  # As in a local worker, however many threads Dask has.


class TaskError(Exception):
    """A task raised an error of its own, which is this one's cause."""


@cache
def versions() -> Versions:
    """Return the versions that a cluster must share with the command.

    They are read once, so a process that was not restarted after an upgrade gives the old ones.
    """
    return {
        "Python": f"{sys.version_info.major}.{sys.version_info.minor}",
        "Dask": version("distributed"),
        "Cutcard": f"{version('cutcard')} (source {_digest_of_source()})",
    }


def _digest_of_source() -> str:
    """Tell apart two copies of Cutcard that have the same version number."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    for package in _PACKAGES.split():
        for path in sorted((root / package).rglob("*.py")):
            digest.update(path.relative_to(root).as_posix().encode())
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:16]


def run_task(
    expected: Versions, gc_threshold: tuple[int, int, int], task: bytes
) -> tuple[Versions, bytes | None]:
    """Return this worker's versions and, if they are as expected, the pickled task's result."""
    if versions() != expected:
        return versions(), None
    with _one_at_a_time:
        gc.set_threshold(*gc_threshold)
        try:
            return versions(), pickle.dumps(pickle.loads(task)())
        except Exception as error:
            raise TaskError from error


def pickled_call(function: Callable[..., object], *arguments: object) -> bytes:
    """Return bytes that `pickle.loads` turns into the result of this call.

    Dask is given only that function and these bytes. So a machine that lacks our code answers
    with an error, where it would otherwise drop its connection over a message it cannot read.
    """

    class Call:
        def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
            return function, arguments

    return pickle.dumps(Call())
