"""Importing through the dashboard: upload, dry run and confirmation."""

import io
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from service.core.home import now, open_address
from service.jobs import worker
from service.jobs.jobs import Job, State
from service.jobs.uploads import Upload
from tests.support.dashboard import Dashboard, Page
from tests.support.evolution import flattened, sample_game
from tests.support.homes import edit, tamper
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import CLEAN, statement
from tests.support.supplier_files import STAKE_SEED, stake_bet


@pytest.fixture(autouse=True)
def _work_at_once(monkeypatch):
    """The browser's tests run the worker as a process of its own."""

    def start(job, step, by):
        job.make_folder()
        worker.work(Upload(job.home, job.name), State(step, by, now()))

    monkeypatch.setattr(Job, "start", start)


def sent(content, name="history.jsonl"):
    text = (
        content
        if isinstance(content, str)
        else "".join(json.dumps(round_json) + "\n" for round_json in content)
    )
    return io.BytesIO(text.encode()), name


@pytest.fixture
def upload(dashboard):
    def send(file, **typed):
        return dashboard.user().get("/imports").submit("Upload for a dry run", file=file, **typed)

    return send


def test_the_form_gives_a_currency_to_a_file_without_one(upload):
    file = sent(flattened([sample_game(1)]))
    assert "10.00 SEK" in upload(file, currency="sek").text
    assert "unknown currency" in upload(sent([win()]), currency="crowns").text


def test_a_suppliers_file_is_uploaded_with_its_seeds(upload, cutcard):
    page = upload(
        sent(json.dumps([stake_bet(1)]), "bets.json"), seeds=sent(STAKE_SEED, "seeds.txt")
    )
    assert "Stake's bet archive" in page.text
    assert "It reveals 1 new seed" in page.submit("Import it").text
    assert "shuffle" not in cutcard("replay", stake_bet(1)["iid"], "--json").json["unchecked"]


def test_a_dry_run_records_nothing_until_it_is_confirmed(upload, cutcard, home):
    page = upload(
        sent([win("a"), win("b", 17), {"round": "c"}], "../../march.jsonl"), source="acme"
    )
    assert "Would record 2 rounds, with 0 duplicates, 0 conflicts and 1 rejected" in page.text
    assert "EUR: 3.00 underpaid" in page.text
    assert "Verified, of what could be judged 50% of the rounds" in page.text
    assert "line 3: dealer: is missing" in page.text
    assert str(home) not in page.response.text
    assert page.follow("Download the rejected").response.text.count('"round": "c"') == 1
    assert cutcard("imports", "--json").out == ""
    assert "march.jsonl" in page.visitor.get("/imports").text
    done, again = page.submit("Import it"), page.submit("Import it")
    assert "Recorded 2 rounds" in done.text
    assert "Recorded 2 rounds" in again.text
    imported = cutcard("imports", "--json").json
    assert (imported["file"], imported["by"]) == ("march.jsonl", "analyst")
    assert done.follow("Its rounds").links("/round?") == [
        f"/round?source=acme&id={id_}" for id_ in "ba"
    ]
    assert done.follow("the round has a fault").links("/round?") == ["/round?source=acme&id=b"]
    assert not list(home.glob("jobs/*/file/*"))


def test_an_admin_retracts_an_import(upload, dashboard, cutcard):
    page = upload(sent(CLEAN, "march.csv")).submit("Import it").follow("This import")
    assert not page.offers("Retract")
    page = dashboard.user("admin").get(page.url)
    assert "needs a reason" in page.submit("Retract").text
    assert (
        "retracted, with its records of 2 rounds"
        in page.submit("Retract", reason="the wrong file").text
    )
    assert cutcard("balances", "--json").out == ""


def test_a_statement_is_summed_up_before_it_is_recorded(upload):
    page = upload(sent(statement("1 bet 10", "2 bet 5").read_text()))
    assert "Would record 2 wallet rows" in page.text
    assert "bet 2 rows 15.00 EUR" in page.text


def test_rules_can_be_uploaded_with_the_file(upload):
    six_to_five = round_("9S 8H", box(hand("AS KH", "", 22)))
    rules = [sent('[[schedule]]\nruleset = "house.toml"', "schedule.toml")]
    rules += [sent('extends = "five-box"\nblackjack_pays = "6:5"', "house.toml")]
    assert "under house ✓ 1 verified" in upload(sent([six_to_five]), rules=rules).text


@pytest.mark.parametrize("naming", ['extends = "{}"', '[[schedule]]\nruleset = "{}"'])
def test_uploaded_rules_cannot_name_a_file_of_the_servers(upload, home, naming):
    Path("own.toml").write_text('extends = "five-box"')
    page = upload(sent([win()]), rules=sent(naming.format(Path("own.toml").resolve()), "r.toml"))
    assert (page.status, "so upload that with them" in page.text) == (422, True)
    assert not list(home.glob("jobs/U-*"))


@pytest.mark.parametrize(
    ("file", "typed", "cause"),
    [
        (("", "empty.csv"), {}, "empty.csv is empty"),
        (("%PDF-1.4", "march.pdf"), {}, "march.pdf is a PDF"),
        ((CLEAN, ""), {}, "Choose one file"),
        ((CLEAN, "a.csv"), {"timezone": "Mars"}, "unknown time zone"),
        ((CLEAN, "a.csv"), {"source": "a/b"}, "cannot hold a slash"),
    ],
)
def test_what_cannot_be_read_says_why_and_cannot_be_imported(upload, file, typed, cause):
    page = upload(sent(*file), **typed)
    assert (cause in page.text, page.offers("Import it")) == (True, False)


def test_a_job_whose_process_has_died_says_so_and_can_be_run_again(upload, dashboard):
    page = upload(sent([win()]))
    Job(dashboard.home.path, page.url.rpartition("/")[2]).write(State("import", "analyst", now()))
    page = page.visitor.get(page.url)
    assert "was interrupted" in page.text
    assert "Recorded 1 round" in page.submit("Run it again").text


def test_an_upload_goes_when_it_is_discarded_or_left_for_a_day(upload, home):
    upload(sent([win()])).submit("Discard the upload")
    page = upload(sent([win()]))
    (folder,) = home.glob("jobs/U-*")
    os.utime(folder, (0, 0))
    page.visitor.get("/imports")
    assert (folder.exists(), page.visitor.get(page.url).status) == (False, 404)


def test_an_analyst_can_have_the_journal_checked(cutcard, history, dashboard, home):
    cutcard("import", history(win(paid=19)))
    page = dashboard.user().get("/").submit("Check now")
    assert "The journal was intact" in page.text
    tamper(home, edit('"paid":1900', '"paid":2000'))
    assert "The journal was not intact" in page.submit("Check now").text


def test_a_form_sent_twice_is_one_upload_unless_its_file_differs(dashboard, home):
    form = dashboard.user().get("/imports")
    first, second, other = (
        form.submit("Upload for a dry run", file=sent([win(id_)])) for id_ in ("a", "a", "b")
    )
    assert (second.status, second.url, "Would record 1" in second.text) == (200, first.url, True)
    assert (other.status, "with another file" in other.text) == (422, True)
    assert len(list(home.glob("jobs/U-*"))) == 1


@pytest.fixture
def second_server(dashboard, home, tmp_path):
    """A server of the same stores, with a folder of its own."""
    with open_address(dashboard.home.address) as opened:
        opened.path = tmp_path / "second"
        opened.path.mkdir()
        yield Dashboard(opened)


def moved_to(server, page):
    """Return the page as if the same browser's next request went to another server."""
    visitor, name = server.stranger(), server.app.config["SESSION_COOKIE_NAME"]
    visitor.client.set_cookie(name, page.visitor.client.get_cookie(name).value)
    return Page(visitor, page.response)


def test_a_server_without_the_upload_says_why_and_changes_nothing(upload, second_server):
    page = upload(sent([win("a"), {"bad": 1}]))
    there = moved_to(second_server, page)
    for reply in (
        there.visitor.get(page.url),
        there.follow("Download the rejected"),
        there.submit("Import it"),
        there.submit("Discard the upload"),
    ):
        assert (reply.status, "may have reached another one" in reply.text) == (404, True)
    assert "another one" in there.visitor.get(f"{page.url}/progress.json").response.json["error"]
    assert "Recorded 1 round, with 0 duplicates" in page.submit("Import it").text


def test_servers_that_share_the_folder_share_an_upload(dashboard, home, second_server, monkeypatch):
    (home / "jobs").mkdir()
    (second_server.home.path / "jobs").symlink_to(home / "jobs")
    # Its worker opens the home by its folder, and on SQLite only the first has the journal.
    monkeypatch.setattr(worker, "open_home", lambda _: open_address(dashboard.home.address))
    form = dashboard.user().get("/imports")

    def send(page):
        return page.submit("Upload for a dry run", file=sent([win("a"), {"bad": 1}]))

    with ThreadPoolExecutor() as pool:
        here, there = pool.map(send, [form, moved_to(second_server, form)])
    assert (here.status, there.status, here.url) == (200, 200, there.url)
    assert "bad" in there.follow("Download the rejected").response.text
    assert "Recorded 1 round" in there.submit("Import it").text
    assert "Recorded 1 round" in here.visitor.get(here.url).text


def test_a_wrong_zone_comes_back_in_the_form_with_a_suggestion(upload):
    page = upload(sent(CLEAN, "a.csv"), timezone="Malta", source="acme")
    assert "Try Europe/Malta" in page.text
    fields = page.form("Upload for a dry run")["fields"]
    assert (fields["timezone"], fields["source"]) == ("Malta", "acme")


@pytest.mark.parametrize("encoding", ["", "utf-8"])
def test_rejected_rows_of_a_sheet_download_with_one_byte_order_mark(upload, encoding):
    page = upload(sent(statement("1 bet 10", "2 wager? 5").read_text(), "a.csv"), encoding=encoding)
    assert page.follow("Download the rejected").response.text.rfind("\ufeff") == 0


@pytest.mark.parametrize(
    ("name", "kept"), [("C:x?.csv", "C_x_.csv"), ("nul.csv", "_nul.csv"), ("a.csv. ", "a.csv")]
)
def test_an_upload_gets_a_name_that_windows_can_store(upload, home, name, kept):
    upload(sent(CLEAN, name))
    assert [path.name for path in home.glob("jobs/*/file/*")] == [kept]
