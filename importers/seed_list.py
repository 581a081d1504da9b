"""Read a file of revealed server seeds, one to a line."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path

from importers.files.place import Place
from importers.files.spool import UnreadableFileError, copy_of
from importers.files.text import Text
from importers.parsing.fields import quoted
from importers.reading import Reading, ReadSeed

MAX_SEEDS = 100_000

# Narrow, so that a file of another kind is not recorded for good by mistake.
_SEED = re.compile(r"[\w +/=.-]{1,200}", re.ASCII)


def read_seed_list(
    path: Path, commitments_to: Callable[[str], Iterable[str]], warn: Callable[[str], None]
) -> tuple[Reading, list[ReadSeed]]:
    """Return the reading, which is ready to import, and its seeds. Raises UnreadableFileError."""
    lines: dict[str, int] = {}
    with copy_of(path) as copy:
        for number, line in Text(copy, declared_encoding=None).lines():
            if not (seed := line.strip()) or seed.startswith("#"):
                continue
            if not _SEED.fullmatch(seed):
                raise UnreadableFileError(
                    f"{copy.name}, line {number}: {quoted(seed)} is not a seed. Each line holds "
                    "one, of up to 200 letters and digits."
                )
            lines.setdefault(seed, number)
            if len(lines) > MAX_SEEDS:
                raise UnreadableFileError(
                    f"{copy.name} has more than the limit of {MAX_SEEDS:,} seeds."
                )
    if not lines:
        raise UnreadableFileError(f"{copy.name} has no seeds.")
    seeds = [
        ReadSeed(Place(number), commitment, seed, source=None)
        for seed, number in lines.items()
        for commitment in commitments_to(seed)
    ]
    read_as = {"form": "text", "holds": "revealed seeds"}
    reading = Reading(
        copy.name, copy.sha256, warn, holds="seeds", items=iter(seeds), read_as=read_as
    )
    return reading, seeds
