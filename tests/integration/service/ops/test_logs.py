import io
import json
import os
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from logging import getLogger

import pytest
import sqlalchemy

from domain.errors import CutcardError, InputError
from projections.runner.tables import PROGRESS
from service.auth import sessions, tokens, users
from service.auth.wrong_passwords import FAILURES_BY_NAME
from service.core import logs, stores
from service.core.home import now
from service.core.redaction import redact
from service.jobs import worker
from service.jobs.jobs import Job, State, journal_check
from tests.support.dashboard import Visitor
from tests.support.paths import ROOT
from tests.support.rounds import win
from tests.support.seats import SEEDS, Player, stack

PASSWORD, WORDS = "correct horse battery", "my landlord took my winnings"


class Log:
    text = ""

    def of(self, event):
        return [x for x in map(json.loads, self.text.splitlines()) if x["event"] == event]


@pytest.fixture
def logged(capfd):
    @contextmanager
    def at(level):
        log = Log()
        with logs.logging_at(level):
            yield log
        log.text = capfd.readouterr().err

    return at


def test_a_request_is_one_line_with_the_id_that_its_reply_has(dashboard, logged):
    viewer, scraper = dashboard.user("viewer"), dashboard.token("metrics")
    with logged("info") as log:
        page = viewer.get("/disputes/D-404")
        scraper.get("/metrics")
        scraper.get("/api/v1/rounds")
    missing, refused = log.of("request")
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z", missing.pop("time"))
    assert missing.pop("duration_ms") > 0
    assert missing == {
        **{"level": "info", "event": "request", "method": "GET", "route": "/disputes/<id_>"},
        **{"status": 404, "who": "viewer", "address": "127.0.0.1"},
        "request_id": page.response.headers["X-Request-ID"],
    }
    assert missing["request_id"] in page.text
    assert (refused["status"], refused["who"]) == (403, "token:token-0")
    assert [(x["why"], x["token"]) for x in log.of("token-refused")] == [("scope", "token-0")]


def test_no_secret_that_passes_through_the_server_reaches_the_log(dashboard, logged):
    users.add_user(dashboard.home, "ana", "analyst", "test")
    code = sessions.issue_link(dashboard.home, "ana", "test")
    token = tokens.issue(dashboard.home, "reader", "read", None, None, "test")
    stack(dashboard.home, "9S 7H QC AH")
    ana, stranger, misplaced = (
        dashboard.stranger(),
        dashboard.stranger(),
        "a-password-typed-as-a-name",
    )
    with logged("debug") as log:
        page = ana.get(f"/sign-in?code={code}").follow("Set a password")
        page.submit("Set the password", new=PASSWORD, again=PASSWORD)
        form = stranger.get(f"/sign-in?code={code}")
        stranger.get(f"/sign-in%3Fcode={code}")
        form.submit("Sign in", name="ana", password=f"{PASSWORD}!")
        for _ in range(FAILURES_BY_NAME + 1):
            form.submit("Sign in", name=misplaced, password="ana")
        ana.get("/disputes/new").submit("Open the dispute", player="p", words=WORDS)
        ana.client.post("/sign-out", data={"csrf_token": WORDS}, headers={"X-Request-ID": WORDS})
        ana.client.open("/rounds", method="LANDLORD", environ_base={"REMOTE_ADDR": WORDS})
        Visitor(dashboard.app, token).get(f"/api/v1/rounds?limit={token}")
        Visitor(dashboard.app, f"{token}x").get("/api/v1/rounds")
        player = Player(dashboard).play("seed", seed="my lucky seed").deal(10)
    cookie = ana.client.get_cookie(dashboard.app.config["SESSION_COOKIE_NAME"]).value
    secrets = [code, token, PASSWORD, misplaced, "landlord", "LANDLORD", "lucky", cookie]
    secrets += [player.headers["X-CSRFToken"], SEEDS["9S 7H QC AH"].to_bytes(32).hex(), "7H", "AH"]
    assert [x for x in secrets if x in log.text] == []
    assert {(x["why"], x["user"]) for x in log.of("sign-in-failed")} == {
        *(("link", None), ("password", "ana"), ("password", None), ("too-many-attempts", None))
    }
    assert [x["why"] for x in log.of("token-refused")] == ["unknown"]
    assert log.of("request")[0]["who"] == "ana"


def a_bug(dashboard):
    raise KeyError(WORDS)


def bad_sql(dashboard):
    with dashboard.home.views.connect() as connection:
        connection.execute(PROGRESS.insert().values(projection="x", fingerprint=WORDS))


def a_bug_while_refusing(dashboard):
    raise ValueError(WORDS) from InputError(WORDS)


@pytest.mark.parametrize(
    ("failure", "told"),
    [(a_bug, "in a_bug"), (bad_sql, "progress"), (a_bug_while_refusing, "InputError")],
)
def test_an_error_is_logged_with_its_cause_and_no_values(
    dashboard, logged, monkeypatch, failure, told
):
    viewer = dashboard.user("viewer")
    monkeypatch.setattr("web.pages.overview.overview", lambda *_: failure(dashboard))
    with logged("error") as log:
        page = viewer.get("/")
    (error,), (request,) = log.of("error"), log.of("request")
    assert (page.status, request["status"], request["level"]) == (500, 500, "error")
    assert error["request_id"] in page.text
    assert (told in json.dumps(error), "landlord" in log.text) == (True, False)


def test_a_librarys_message_is_kept_without_its_values(logged):
    failed = sqlalchemy.exc.StatementError("it failed", "INSERT", [WORDS], None)
    with logged("debug") as log:
        getLogger("waitress").warning("%d threads, at %s", 3, WORDS)
        getLogger("waitress").error("Exception while serving /sign-in?code=abc", exc_info=failed)
        getLogger("some.driver").info(WORDS)
    messages = [x["message"] for x in log.of("library")]
    assert messages == ["3 threads, at [cut]", "Exception while serving /sign-in?[cut]"]
    assert "landlord" not in log.text


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("The journal's head is missing.", "The journal's head is missing."),
        ("Cannot use postgresql://u:p%40ss-word@db/x.", "Cannot use postgresql://[cut]@db/x."),
        ("invalid option p@ss-word", "invalid option [cut]"),
        ("host=db password=other port=1", "host=db password=[cut] port=1"),
        ('server at "db" refused user "u"', 'server at "db" refused user "u"'),
        ('violates constraint "pk"\nDETAIL: Key (text)=(I won)', 'violates constraint "pk"'),
        ('invalid input: "he said "I won" twice"', "invalid input: [cut]"),
        ("Invalid enum value 'AH'", "Invalid enum value [cut]"),
        (f"no seed {'5e' * 32} here", "no seed [cut] here"),
    ],
)
def test_a_message_keeps_its_cause_and_loses_what_it_quotes(monkeypatch, message, kept):
    monkeypatch.setenv("CUTCARD_DATABASE_URL", "postgresql://u:p%40ss-word@db/x")
    assert redact(message) == kept


def test_why_a_server_is_unhealthy_is_in_the_log(dashboard, logged, monkeypatch):
    def refuse(_):
        raise CutcardError("It is locked.")

    monkeypatch.setattr(dashboard.home.private, "setting", refuse)
    with logged("warning") as log:
        dashboard.stranger().get("/healthz")
    (line,) = log.of("unhealthy")
    assert (line["store"], line["causes"][0]["message"]) == ("private", "It is locked.")


def test_a_job_that_fails_on_a_file_does_not_quote_it(dashboard, capfd, monkeypatch):
    def start(job, step, by):
        job.make_folder()
        job.write(State(step, by, now()))
        worker.main(str(job.home), job.name, "info")

    monkeypatch.setattr(Job, "start", start)
    analyst, log = dashboard.user(), Log()

    def upload():
        file = io.BytesIO(b"landlord,rent\n1,2\n"), "landlord.csv"
        return analyst.get("/imports").submit("Upload for a dry run", file=file)

    assert "landlord" in upload().text
    monkeypatch.setattr(worker, "_import", lambda *_: a_bug(dashboard))
    upload()
    log.text = capfd.readouterr().err
    assert (len(log.of("job-failed")), len(log.of("error"))) == (1, 1)
    assert "landlord" not in log.text


def test_a_jobs_own_process_writes_to_the_same_log(dashboard, logged, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    with logged("info") as log:
        before = set(threading.enumerate())
        journal_check(dashboard.home).start("check", "ana")
        for waiter in set(threading.enumerate()) - before:
            waiter.join(60)
    (started,), (done,) = log.of("job-started"), log.of("job-done")
    assert (started["who"], done["step"], done["intact"]) == ("ana", "check", True)


def test_a_reader_who_stalls_holds_nobody_up_and_learns_what_he_lost(logged, monkeypatch):
    write, is_reading = os.write, threading.Event()
    monkeypatch.setattr(logs, "MAX_WAITING_LINES", 5)
    monkeypatch.setattr(os, "write", lambda *x: is_reading.wait(30) and write(*x))
    with logged("info") as log:
        for _ in range(50):
            logs.log("info", "something")
        is_reading.set()
    assert len(log.of("something")) + sum(x["lines"] for x in log.of("lines-dropped")) == 50


def test_serve_writes_only_json_from_start_to_stop(dashboard, spawn):
    with spawn("serve", "--port", "0", "--log-level", "DEBUG") as server:
        try:
            port = int(re.search(rb":(\d+)/", server.stdout.readline())[1])
            with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
                connection.request("GET", "/healthz")
                id_ = connection.getresponse().headers["X-Request-ID"]
        finally:
            server.terminate()
        lines = [json.loads(line) for line in server.communicate(timeout=30)[1].splitlines()]
    own = [x for x in lines if x["event"] not in ("library", "old-sqlite")]
    assert [x["event"] for x in own] == ["no-users", "started", "request", "stopped"]
    assert (own[1]["port"], own[2]["request_id"]) == (port, id_)


def test_a_value_that_is_not_json_is_refused_and_not_shown(logged):
    with logged("info") as log, pytest.raises(TypeError):
        logs.log("info", "something", value=KeyError(WORDS))
    assert log.text == ""


def test_a_line_has_its_fields_in_the_manuals_order(logged):
    with logged("info") as log:
        logs.log("warning", "50%s", InputError(WORDS), who="ana")
        getLogger("waitress").critical("%d left", 1, stack_info=True)
    ours, of_a_library = map(json.loads, log.text.splitlines())
    assert (list(ours), ours["event"]) == (["time", "level", "event", "who", "causes"], "50%s")
    assert list(of_a_library.values())[1:] == ["error", "library", "waitress", "1 left"]


def test_a_command_that_logs_nothing_does_not_load_structlog(history, home):
    stores.database_url(home)
    script = "import sys, cli.run; cli.run.run(sys.argv[1:]); sys.exit('structlog' in sys.modules)"
    command = [sys.executable, "-c", script, "--home", home, "import", history(win())]
    assert b"1 verified" in subprocess.check_output(command, cwd=ROOT)


def test_commands_that_do_not_serve_load_no_server():
    script = "import sys, cli.run; print(*{'flask', 'prometheus_client'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT).strip() == b""
