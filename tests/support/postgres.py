"""A throw-away PostgreSQL server from the system's binaries, on a socket of its own.

Usage: python -m tests.support.postgres COMMAND...   (runs it with CUTCARD_TEST_SERVER set)
"""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote
from uuid import uuid4

import psycopg

VARIABLE = "CUTCARD_TEST_SERVER"


def program(name):
    """Debian keeps the server's programs off the PATH."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda x: float(x.parent.name))
    initdb = shutil.which("initdb") or shutil.which("initdb", path=debian[-1] if debian else "")
    if not initdb:
        sys.exit("PostgreSQL's `initdb` was not found. Install the server, or put it on the PATH.")
    return Path(initdb).resolve().with_name(name)


def url_of(socket, database, user="cutcard"):
    return f"postgresql://{user}@{quote(str(socket), safe='')}/{database}"


def run_as_owner(socket, statement, database="postgres"):
    with psycopg.connect(url_of(socket, database, "postgres"), autocommit=True) as connection:
        connection.execute(statement)


def new_database(socket, options=""):
    """Its owner is no superuser. Text in it is not ordered by bytes, as in most databases."""
    name = f"test_{uuid4().hex[:12]}"
    run_as_owner(socket, f"CREATE DATABASE {name} OWNER cutcard {options}")
    return url_of(socket, name)


def drop_database(socket, url):
    run_as_owner(socket, f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")


def size_of(url):
    with psycopg.connect(url) as connection:
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


class Cluster:
    def __init__(self, folder, durable):
        self.socket = folder
        self._data = folder / "data"
        self._options = f"-c listen_addresses='' -k {folder} -c fsync={'on' if durable else 'off'}"
        # The server refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(folder, self._user)
        ordering = ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        self._run("initdb", "--no-sync", "-U", "postgres", "-A", "trust", "-E", "UTF8", *ordering)
        self.start()
        run_as_owner(folder, "CREATE ROLE cutcard LOGIN")

    def start(self):
        self._run("pg_ctl", "start", "-w", "-l", self.socket / "log", "-o", self._options)

    def stop(self, how="immediate"):
        """`immediate` is a crash: the next start has to recover."""
        if (self._data / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "-w", "-m", how)

    def _run(self, name, *arguments):
        command = [program(name), "-D", self._data, *arguments]
        done = subprocess.run(command, user=self._user, cwd="/", capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{name} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def cluster(durable=True):
    with TemporaryDirectory(prefix="cutcard-pg-") as folder:
        server = Cluster(Path(folder), durable)
        try:
            yield server
        finally:
            server.stop()


if __name__ == "__main__":
    with cluster(durable=False) as started:
        status = subprocess.call(sys.argv[1:], env={**os.environ, VARIABLE: str(started.socket)})
    sys.exit(status)
