import gc
import json
import os
import sys
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from subprocess import PIPE, Popen

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import create_engine

from cli.run import run
from service.auth import users
from service.core import stores
from service.core.home import open_home
from service.ops import background_views
from tests.support import postgres
from tests.support.dashboard import Dashboard
from tests.support.homes import SERVER
from tests.support.paths import ROOT

pytest_plugins = ["tests.support.browsing", "tests.support.provider"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(config, items):
    other = "sqlite" if SERVER else "postgres"
    config.hook.pytest_deselected(items=[x for x in items if x.get_closest_marker(other)])
    items[:] = [item for item in items if not item.get_closest_marker(other)]


def pytest_collection_finish():
    # Or each collection would go through all that has been imported.
    gc.freeze()
    gc.set_threshold(50_000, 10, 10)


class _Statements(dict):
    """Every command makes engines of its own, and need not compile the same SQL again."""

    def get(self, key):
        return super().get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


@pytest.fixture(autouse=True, scope="session")
def _compile_once():
    create = partial(create_engine, execution_options={"compiled_cache": _Statements()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("projections.db.sqlite.create_engine", create)
        patch.setattr("journal.private.sqlite.create_engine", create)
        patch.setattr("journal.postgres.server.create_engine", create)
        yield


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        (only,) = self.lines
        return only


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CUTCARD_HOME", raising=False)
    monkeypatch.delenv("CUTCARD_DATABASE_URL", raising=False)
    monkeypatch.delenv("CUTCARD_SIGNING_KEY_FILE", raising=False)


@pytest.fixture(autouse=True)
def databases(_own_folder, monkeypatch, tmp_path):
    """On PostgreSQL each home gets a database, unless a test sets its URL here to None.

    A child process is given that of the usual home.
    """
    urls = {}
    if not SERVER:
        yield urls
        return

    def url_for(home):
        home = Path(home).resolve()
        if home not in urls:
            urls[home] = postgres.new_database(SERVER)
        if home == tmp_path / "cutcard-data":
            monkeypatch.setenv("CUTCARD_DATABASE_URL", urls[home] or "")
        return urls[home]

    monkeypatch.setattr(stores, "database_url", url_for)
    yield urls
    for url in set(urls.values()) - {None}:
        postgres.drop_database(SERVER, url)


@pytest.fixture(autouse=True)
def detours(monkeypatch):
    """Slices must settle every sound home. A test that expects otherwise clears this list."""
    errors = []
    for module in "verify", "rebuild":
        monkeypatch.setattr(f"service.integrity.{module}.warn_of_detour", errors.append)
    yield errors
    if errors:
        raise errors[0]


@pytest.fixture
def home(tmp_path):
    """Where the commands of a test keep their journal, unless it says otherwise."""
    return tmp_path / "cutcard-data"


@pytest.fixture
def cutcard(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call


@pytest.fixture
def spawn(home):
    """Starts the command in a process of its own."""

    def start(*arguments, **options):
        stores.database_url(home)
        command = [sys.executable, "-c", "from cli.main import main; main()", *arguments]
        checkout = {**os.environ, "PYTHONPATH": str(ROOT)}
        return Popen(command, stdout=PIPE, stderr=PIPE, env=checkout, **options)

    return start


@pytest.fixture
def history(tmp_path):
    """Writes rounds, or lines of text, to a new file."""
    numbers = count(1)

    def write(*rounds):
        path = tmp_path / f"history-{next(numbers)}.jsonl"
        lines = [line if isinstance(line, str) else json.dumps(line) for line in rounds]
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return write


@pytest.fixture
def dashboard(home, monkeypatch):
    """The dashboard of the home that the commands use."""
    monkeypatch.setattr(users, "PASSWORD_HASHING", "scrypt:1024:8:1")
    monkeypatch.setattr(background_views, "PATIENCE_SECONDS", 60)  # However slow the machine is.
    with open_home(home, create=True) as opened:
        yield Dashboard(opened)
