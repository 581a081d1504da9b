import math
import threading
from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import event, text

from domain.errors import CutcardError
from projections.feeds.tables import METADATA as FEEDS
from projections.runner.tables import PROGRESS
from service.casework import adjustments
from service.casework.adjustments import Proposal
from service.core.free_text import new_id
from service.core.home import now, open_home
from service.integrity.last_check import record_check
from service.ops import health
from tests.support.dashboard import Dashboard, accept_finding
from tests.support.homes import edit, select, tamper
from tests.support.rounds import win


def figures(visitor):
    reply = visitor.client.get("/metrics")
    assert (reply.status_code, reply.mimetype) == (200, "text/plain")
    return {
        " ".join((x.name.removeprefix("cutcard_"), *x.labels.values())): x.value
        for family in text_string_to_metric_families(reply.text)
        for x in family.samples
    }


@pytest.fixture
def scrape(dashboard):
    scraper = dashboard.token("metrics")
    return lambda: figures(scraper)


def healthz(dashboard):
    reply = dashboard.stranger().client.get("/healthz")
    assert reply.json == {"status": "ok" if reply.status_code == 200 else "failing"}
    return reply.status_code


def change_views(dashboard, statement):
    with dashboard.home.views.connect() as connection:
        connection.execute(statement)
        connection.commit()


def test_a_scrape_measures_the_lag_and_leaves_it(cutcard, dashboard, history, scrape):
    cutcard("import", history(win()))
    dashboard.home.views.catch_up()
    assert scrape()["projection_lag_events"] == 0
    dashboard.token("read")
    assert [scrape()["projection_lag_events"] for _ in range(2)] == [1, 1]
    assert scrape()["events_recorded_total"] == cutcard("checkpoint", "--json").json["size"]


def test_open_findings_are_those_that_nobody_has_resolved(cutcard, dashboard, history, scrape):
    cutcard("import", history(win("a", 17), win("b", 18), win("c", 19), win("d")))
    adjustments.propose(
        dashboard.home, new_id("A"), Proposal(round=("default", "a")), "as found", "test"
    )
    accepted = cutcard("findings", "--json").lines[1]["id"]
    accept_finding(dashboard.home, accepted, "too small")
    dashboard.home.views.catch_up()
    assert (scrape()["open_findings real"], scrape()["open_findings play"]) == (2, 0)


def test_alarms_are_counted_without_reading_a_round(cutcard, dashboard, history, scrape):
    cutcard("import", history(*(win(str(n), table="t") for n in range(100))))
    alarms, statements = sum(x["alarm"] for x in cutcard("fairness", "--json").lines), []
    with dashboard.home.views.connect() as connection:
        event.listen(connection.engine, "before_cursor_execute", lambda *x: statements.append(x[2]))
    assert scrape()["fairness_alarms real"] == alarms > 0
    read = {x.split("FROM")[1].split()[0] for x in statements if "FROM" in x}
    of_feed_checks = {*FEEDS.tables, "nonces", "round_counts"}
    assert read & {table.name for table in dashboard.home.views.tables} - of_feed_checks == {
        "progress",
        "stale_monitors",
        "finding_counts",
        "monitors",
    }


def test_never_does_not_look_like_just_now(cutcard, scrape, monkeypatch):
    ages = "last_verify_age_seconds", "last_checkpoint_age_seconds"
    assert [scrape()[x] for x in ages] == [math.inf, math.inf]
    assert "last_verify_intact" not in scrape()
    cutcard("verify")
    cutcard("checkpoint")
    monkeypatch.setattr("web.monitoring.now", lambda: now() + timedelta(hours=2))
    found = scrape()
    assert [found[x] // 3600 for x in ages] == [2, 2]
    assert [found[f"last_{x}"] for x in ("verify_intact", "verify_events")] == [1, 1]


def test_the_last_whole_check_is_kept_apart_even_from_an_earlier_release(dashboard, scrape):
    record_check(dashboard.home, 50, [], since=40)
    assert scrape()["last_whole_verify_age_seconds"] == math.inf
    assert "last_whole_verify_intact" not in scrape()
    stored = f'{{"at": "{now() - timedelta(days=3)}", "events": 30, "problems": []}}'
    dashboard.home.private.keep_setting("last-check", stored)
    found = scrape()
    assert [found[f"last_{x}verify_age_seconds"] // 86400 for x in ("", "whole_")] == [0, 3]
    assert [found[f"last_{x}verify_events"] for x in ("", "whole_")] == [50, 30]
    assert found["last_verify_skipped_events"] == 40
    record_check(dashboard.home, 60, [])
    assert (scrape()["last_verify_events"], scrape()["last_verify_skipped_events"]) == (60, 0)


def test_only_a_whole_check_clears_a_failure(dashboard, scrape):
    def intact():
        return scrape()["last_verify_intact"], scrape()["last_whole_verify_intact"]

    record_check(dashboard.home, 10, [])
    record_check(dashboard.home, 20, ["Event 15 was changed."])
    record_check(dashboard.home, 30, [], since=20)
    assert intact() == (0, 0)
    record_check(dashboard.home, 30, [])
    assert intact() == (1, 1)


def test_each_way_of_handing_out_a_checkpoint_counts(cutcard, dashboard, scrape, tmp_path):
    (tmp_path / "first").write_text(cutcard("checkpoint").out, encoding="utf-8")
    for hand_out in (
        lambda _: cutcard("consistency", "--checkpoint", "first", "--output", "proof"),
        lambda reader: reader.get("/api/v1/checkpoint"),
        lambda reader: reader.get("/api/v1/proofs/consistency?old_size=1"),
    ):
        reader = dashboard.token("read")
        reader.client.head("/api/v1/checkpoint")
        assert scrape()["last_checkpoint_events"] < dashboard.home.journal.last_position()
        hand_out(reader)
        assert scrape()["last_checkpoint_events"] == dashboard.home.journal.last_position()


def test_a_checkpoint_from_before_the_first_server_counts_for_them_all(cutcard, history, home):
    cutcard("import", history(win()))
    size = cutcard("checkpoint", "--json").json["size"]
    with open_home(home) as one, open_home(home) as another:
        scrapers = [Dashboard(opened).token("metrics") for opened in (one, another)]
        assert [figures(x)["last_checkpoint_events"] for x in scrapers] == [size, size]


@pytest.mark.sqlite
def test_a_checkpoint_of_an_auditors_copy_leaves_it_as_it_was(cutcard, history, home):
    cutcard("import", history(win()))
    for name in "private.db", "signing.key":
        (home / name).unlink()
    before = set(home.iterdir())
    assert (cutcard("checkpoint").status, set(home.iterdir())) == (0, before)


def refuse(*_):
    raise CutcardError("Cannot use the private store: it is read-only.")


def test_a_checkpoint_that_cannot_be_noted_is_still_printed(cutcard, dashboard, monkeypatch):
    monkeypatch.setattr(type(dashboard.home.private), "keep_setting", refuse)
    printed = cutcard("checkpoint")
    assert (printed.status, printed.out, printed.err) == (
        0,
        dashboard.home.journal.seal().signed,
        "",
    )


@pytest.mark.parametrize("outdated", [False, True], ids=["missing", "outdated"])
def test_views_yet_to_be_built_lag_by_the_whole_journal(dashboard, scrape, outdated):
    if outdated:
        dashboard.home.views.catch_up()
        change_views(dashboard, PROGRESS.update().values(version="0"))
    found = scrape()
    assert found["projection_lag_events"] == found["events_recorded_total"] > 0
    assert (found["views_up"], "open_findings real" in found, healthz(dashboard)) == (1, False, 200)


@pytest.mark.parametrize(
    "damage",
    [
        PROGRESS.update().values(fingerprint="another journal's"),
        PROGRESS.update().values(position=-1),
        text("ALTER TABLE progress DROP COLUMN fingerprint"),
    ],
)
def test_foreign_or_damaged_views_give_no_figures(dashboard, scrape, damage):
    dashboard.home.views.catch_up()
    change_views(dashboard, damage)
    found = scrape()
    assert (found["views_up"], found["journal_up"], healthz(dashboard)) == (0, 1, 503)
    assert not {"projection_lag_events", "open_findings real"} & found.keys()


def test_a_broken_seal_is_told_and_the_scrape_still_works(dashboard, home, scrape):
    tamper(home, f"DELETE FROM stored_events WHERE position = {len(select(home))}")
    found = scrape()
    assert (found["seal_intact"], found["journal_up"], healthz(dashboard)) == (0, 0, 503)
    assert not {"events_recorded_total", "projection_lag_events"} & found.keys()


def test_a_changed_event_shows_once_verify_has_run(cutcard, history, home, scrape):
    cutcard("import", history(win()))
    tamper(home, edit("KH", "KD"))
    cutcard("verify")
    assert scrape()["last_verify_intact"] == 0


@pytest.mark.parametrize("setting", [refuse, lambda *_: None], ids=["unreadable", "emptied"])
def test_a_server_without_its_private_store_is_not_healthy(dashboard, monkeypatch, setting):
    monkeypatch.setattr(dashboard.home.private, "setting", setting)
    assert healthz(dashboard) == 503


def test_a_server_that_cannot_sign_is_not_healthy(dashboard, home):
    (home / "signing.key").unlink()
    assert healthz(dashboard) == 503


def test_a_store_that_hangs_is_failing_at_once_and_is_asked_only_once(dashboard, monkeypatch):
    asked, released = [], threading.Event()

    def hang(name):
        asked.append(name)
        return released.wait(30)

    monkeypatch.setattr(dashboard.home.private, "setting", hang)
    monkeypatch.setattr(health, "TIMEOUT_SECONDS", 0.05)
    assert [healthz(dashboard) for _ in range(3)] == [503] * 3
    assert len(asked) <= 1
    monkeypatch.setattr(health, "TIMEOUT_SECONDS", 30)
    released.set()
    assert healthz(dashboard) == 200


def test_a_stranger_is_not_told_why_a_store_fails(dashboard, monkeypatch):
    scraper = dashboard.token("metrics")
    monkeypatch.setattr("service.auth.tokens.token_of", refuse)
    reply = scraper.client.get("/metrics")
    assert (reply.status_code, "private store" in reply.text) == (500, False)


def test_a_scraper_without_a_token_gets_401_and_no_page(dashboard):
    reply = dashboard.stranger().client.get("/metrics")
    assert (reply.status_code, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
