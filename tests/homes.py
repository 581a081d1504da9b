"""Open a home's files directly, and change them as an intruder or an insider would."""

import sqlite3
from contextlib import closing, contextmanager

from domain import stored
from proofs.checkpoints import sign_checkpoint
from proofs.merkle import leaf_hash
from proofs.notes import Signer
from proofs.tiles import Edge
from service.home import open_home

EVENTS = "SELECT position, originator_id, originator_version, topic, state FROM stored_events"


@contextmanager
def journal_in(home):
    with open_home(home, create=True) as opened:
        yield opened.journal


def sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def select(home, query=EVENTS):
    with closing(sqlite3.connect(home / "journal.db")) as database:
        return database.execute(query).fetchall()


def tamper(home, script):
    unlock = "DROP TRIGGER IF EXISTS no_update; DROP TRIGGER IF EXISTS no_delete; "
    sql(home / "journal.db", unlock + script)


def edit(old, new):
    return f"UPDATE stored_events SET state = CAST(replace(state, '{old}', '{new}') AS BLOB)"


def replace_events(home, events):
    """With `events` as (stream, version, topic, body), numbered afresh from 1."""
    tamper(home, "DELETE FROM stored_events")
    with closing(sqlite3.connect(home / "journal.db")) as database, database:
        numbered = [(*event, position) for position, event in enumerate(events, 1)]
        database.executemany("INSERT INTO stored_events VALUES (?, ?, ?, ?, ?)", numbered)


def signer_of(home):
    return Signer.parse((home / "signing.key").read_text().strip())


def rehash(home):
    """Make the stored hashes fit the events again, which takes no key."""
    edge = Edge()
    tiles = edge.extend(leaf_hash(stored.leaf(*row[1:])) for row in select(home))
    with closing(sqlite3.connect(home / "journal.db")) as database, database:
        database.execute("DELETE FROM tiles")
        database.executemany("INSERT INTO tiles VALUES (?, ?, ?)", tiles)
    return edge


def reseal(home, signer=None):
    edge = rehash(home)
    head = sign_checkpoint(signer or signer_of(home), edge.size, edge.root())
    tamper(home, f"UPDATE head SET checkpoint = '{head}'")
