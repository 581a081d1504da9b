"""Bring the parts of each round together, wherever in a file they lie.

A round is then planned and judged once, and not again for every batch that has a part of it.
"""

import pickle
import sqlite3
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from domain.rules import Ruleset
from importers.files.scratch import content_of, numbers_by_key, scratch_database
from importers.reading import Item, Reading, ReadRound


def gathered(reading: Reading) -> Iterator[Item]:
    """Yield the file's items. From its first part on, rounds wait on disk until all are read.

    They then come in the order in which their ids first did.
    """
    items = iter(reading.items)
    for item in items:
        if isinstance(item, ReadRound) and item.record.is_partial:
            with scratch_database(reading.name) as database:
                yield from _by_round(database, chain([item], items), reading)
        else:
            yield item


def _by_round(
    database: sqlite3.Connection, items: Iterator[Item], reading: Reading
) -> Iterator[Item]:
    database.execute("CREATE TABLE data (number INTEGER PRIMARY KEY, key TEXT, content BLOB)")
    rulesets: dict[Ruleset, int] = {}  # These stay in memory, since they are slow to pickle.
    count, share_before = 0, reading.share
    for item in items:
        if not isinstance(item, ReadRound):
            yield item
            continue
        count += 1
        key = ascii((item.record.source, item.record.round))
        content = rulesets.setdefault(item.rules, len(rulesets)), replace(item, rules=None)
        database.execute("INSERT INTO data VALUES (?, ?, ?)", (count, key, pickle.dumps(content)))

    by_number = list(rulesets)
    for done, number in enumerate(chain.from_iterable(numbers_by_key(database))):
        ruleset, read = content_of(database, number)
        read.rules = by_number[ruleset]
        reading.share = share_before + (1 - share_before) * done / count
        yield read
