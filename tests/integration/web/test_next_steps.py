"""A page leads on to what its reader has to do or know next."""

import re
import shlex

from tests.support.rounds import hand, round_, win
from tests.support.sheets import at

ROUND = "/round?source=default&id=r"


def test_an_admin_chooses_among_a_rounds_versions_on_its_page(cutcard, history, dashboard):
    for paid in 17, 18, 20:
        cutcard("import", history(win(paid=paid)))
    assert not dashboard.user().get(ROUND).offers("Accept this version")
    page = dashboard.user("admin").get(ROUND)
    assert "conflicts box 1 hand 1 paid was 17.00, now 20.00 history-3.jsonl" in page.text
    assert page.submit("Accept this version", version="3", reason=" ").status == 422
    assert "no version 9" in page.submit("Accept this version", version="9", reason="x").text
    for _ in range(2):
        after = page.submit("Accept this version", version="3", reason="resettled")
        assert "Version 3 now stands" in after.text
    assert "replaced box 1 hand 1 paid was 20.00, now 17.00" in after.text
    assert cutcard("replay", "r", "--json").json["verdict"] == "verified"
    activity = after.visitor.get("/activity")
    assert (activity.text.count("admin version accepted"), activity.links("/round?")) == (
        1,
        [ROUND],
    )


def test_activity_does_not_link_to_an_incident_that_was_retracted(cutcard, history, dashboard):
    cutcard("import", file := history(win(paid=26)))
    analyst = dashboard.user()
    analyst.get("/incidents").follow("Hands were paid").submit("Accept", reason="keep it")
    assert len(analyst.get("/activity").links("/incidents/")) == 1
    cutcard("retract", file.name, "--reason", "the wrong file")
    activity = analyst.get("/activity")
    assert "retracted or cleared" in activity.text
    links = activity.links("/incidents/") + activity.links("/imports/")
    assert {analyst.get(link).status for link in links} == {200}


def test_a_retracted_import_says_who_did_it(cutcard, history, dashboard):
    cutcard("import", history(win()), history(win("stays")))
    admin = dashboard.user("admin")
    first = cutcard("imports", "--json").lines[0]["id"]
    page = admin.get(f"/imports/{first}").submit("Retract", reason="the wrong file")
    assert "It was retracted by admin at" in page.text
    assert "was retracted by admin on" in admin.get(ROUND).text
    assert [row["retracted_by"] for row in admin.get("/imports.csv").rows] == ["", "admin"]
    assert cutcard("imports", "--json").lines[0]["retracted"]["by"] == "admin"


def test_the_command_on_a_rounds_page_checks_its_evidence(cutcard, history, dashboard, tmp_path):
    cutcard("import", history(win()))
    page = dashboard.user().get(ROUND)
    file = page.follow("Evidence file").response
    (tmp_path / file.headers["Content-Disposition"].partition("=")[2]).write_bytes(file.data)
    command = re.search(r"cutcard (verify-evidence \S+ --key \S+)", page.text)[1]
    assert "The evidence is intact" in cutcard(*shlex.split(command)).out


def test_an_admin_can_erase_from_the_dispute(cutcard, history, dashboard):
    cutcard("import", history(win()))
    page = (
        dashboard.user().get("/disputes/new").submit("Open the dispute", player="p", words="I won")
    )
    assert not page.offers("Erase")
    form, id_ = dashboard.user("admin").get(page.url), page.url.rpartition("/")[2]
    assert "Erased 1 text" in form.submit("Erase", sure="on", undecided=id_).text
    assert "I won" not in page.visitor.get(page.url).text


def test_a_rounds_record_is_in_the_zone_of_its_page(cutcard, history, dashboard):
    cutcard("import", history(win(time=at(0))))
    record = dashboard.user().get(f"{ROUND}&zone=Asia/Tokyo").text.partition("The record")[2]
    assert ("played 2026-03-01 09:00:00 JST" in record, "UTC" in record) == (True, False)


def test_an_open_round_is_not_headed_unverifiable(cutcard, history, dashboard):
    cutcard("import", history(round_("TS", hand("KH QD", "", None), status="open")))
    for address in ROUND, "/player?id=p":
        text = dashboard.user().get(address).text
        assert ("Round r … not finished" in text, "unverifiable" in text) == (True, False)


def test_a_statements_sheet_names_its_period_on_every_row(cutcard, history, dashboard):
    def periods(query):
        rows = dashboard.user().get(f"/player.csv?id=p{query}").rows
        assert [row["kind"] for row in rows] == ["closing balance", "round", "opening balance"]
        return {(row["period_from"], row["period_to"]) for row in rows}

    cutcard("import", history(win(time=at(0))))
    assert periods("") == {("the start", "the latest entry")}
    assert periods("&from=2026-03-01&to=2026-03-31&zone=Asia/Tokyo") == {
        ("2026-03-01 00:00:00+09:00", "2026-04-01 00:00:00+09:00")
    }
