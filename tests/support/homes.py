"""Open a home's stores directly, and change them as an intruder or an insider would."""

import os
import sqlite3
from contextlib import closing, contextmanager
from random import Random

import psycopg
import pytest

from domain import stored
from journal.postgres.server import Session as PostgresSession
from journal.sqlite.session import Session
from proofs.checkpoints import sign_checkpoint
from proofs.merkle import leaf_hash
from proofs.notes import Signer
from proofs.tiles import Edge
from service.core import stores
from service.core.home import open_home, open_sandbox
from service.ops.migration import migrate
from service.play import tables
from tests.support import postgres
from tests.support.rounds import NOON, rules

EVENTS = "SELECT position, originator_id, originator_version, topic, state FROM stored_events"
SERVER = os.environ.get(postgres.VARIABLE)  # If the tests are to run on PostgreSQL.


@contextmanager
def journal_in(home):
    with open_home(home, create=True) as opened:
        yield opened.journal


@contextmanager
def database(home, store="journal"):
    """A connection of the driver's own. The block is one transaction."""
    if url := stores.database_url(home):
        with psycopg.connect(url, options=f"-c search_path=cutcard_{store}") as connection:
            yield connection
    else:
        with closing(sqlite3.connect(home / f"{store}.db")) as connection, connection:
            yield connection


def on_sqlite(*values):
    """A case that only SQLite lets happen."""
    return pytest.param(*values, marks=pytest.mark.sqlite)


def on_postgres(*values):
    return pytest.param(*values, marks=pytest.mark.postgres)


def sql(home, script, store="journal"):
    with database(home, store) as connection:
        getattr(connection, "executescript", connection.execute)(script)


def select(home, query=f"{EVENTS} ORDER BY position", store="journal"):
    with database(home, store) as connection:
        return connection.execute(query).fetchall()


def insert(home, table, rows):
    with database(home) as connection:
        (PostgresSession if stores.database_url(home) else Session)(connection).insert(table, rows)


def settle_in(home):
    """Take a home of files to where the tests are running."""
    if stores.database_url(home):
        migrate(home)


def lose(home, store):
    if stores.database_url(home):
        sql(home, f"DROP SCHEMA cutcard_{store} CASCADE")
    else:
        (home / f"{store}.db").unlink()


def tamper(home, script):
    unlock = "DROP TRIGGER IF EXISTS no_update; DROP TRIGGER IF EXISTS no_delete; "
    if stores.database_url(home):
        unlock = "DROP TRIGGER IF EXISTS append_only ON stored_events; "
    sql(home, unlock + script)


def edit(old, new):
    if SERVER:
        changed = f"convert_to(replace(convert_from(state, 'UTF8'), '{old}', '{new}'), 'UTF8')"
    else:
        changed = f"CAST(replace(state, '{old}', '{new}') AS BLOB)"
    return f"UPDATE stored_events SET state = {changed}"


def replace_events(home, events):
    """With `events` as (stream, version, topic, body), numbered afresh from 1."""
    tamper(home, "DELETE FROM stored_events")
    insert(home, "stored_events", [(*event, at) for at, event in enumerate(events, 1)])


def signer_of(home):
    return Signer.parse((home / "signing.key").read_text().strip())


def rehash(home):
    """Make the stored hashes fit the events again, which takes no key."""
    edge, rows = (
        Edge(),
        [(*x[:4], x[4].encode() if type(x[4]) is str else x[4]) for x in select(home)],
    )
    tiles = edge.extend(leaf_hash(stored.leaf(*row[1:])) for row in rows)
    sql(home, "DELETE FROM tiles")
    insert(home, "tiles", list(tiles))
    return edge


def reseal(home, signer=None):
    edge = rehash(home)
    head = sign_checkpoint(signer or signer_of(home), edge.size, edge.root())
    tamper(home, f"UPDATE head SET checkpoint = '{head}'")


def deal(home, table):
    account = tables.load_account(home, "p", table.currency)
    entries = [account.deposit(10_000, NOON)]
    table.bets.add(account, 1, 1000)
    return entries + table.deal(NOON)


def open_round(path):
    """Table t, at which p is to play."""
    with open_sandbox(path) as home:
        table = tables.open_table(home, "t", rules(), Random(3).randbytes)
        tables.record(home, table, deal(home, table))
    assert table.round.turn
    assert not table.round.box_to_insure
    return table
