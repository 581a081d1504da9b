"""Rounds get their tags from a record, a mapping or a source, and reports are cut by them."""

import json
from collections import Counter
from decimal import Decimal

import pytest

from service.casework import adjustments, disputes
from service.core.free_text import new_id
from service.core.home import open_home
from service.reports.kinds import KINDS
from tests.support import slices
from tests.support.live import behind, cards_only
from tests.support.rounds import OPEN, SETTLED, box, hand, round_, win
from tests.support.sheets import as_xlsx, import_counts, saved, statement, table

MARCH = "2026-03-01T12:00:00Z"
ALWAYS = "--from", "2026-01-01", "--to", "2099-01-01"
MT, UK = {"licence": "MT"}, {"licence": "UK"}


@pytest.fixture
def report(cutcard):
    def make(kind, *tags, at=()):
        wanted = [f"--tag={tag}" for tag in tags]
        made = cutcard("report", kind, *ALWAYS, "--format=json", *wanted, *at).json
        made["facts"] = {fact["label"]: fact["value"] for fact in made["facts"]}
        made["sections"] = {section["title"]: section for section in made["sections"]}
        return made

    return make


@pytest.fixture
def revenue(report):
    """All bets' stakes and revenue, in EUR."""

    def total(*tags, section="By day", at=()):
        totals = report("revenue", *tags, at=at)["sections"][section]["totals"]
        return next(((row[2], row[4]) for row in totals if row[0] == "all"), None)

    return total


def tags_of(cutcard, round_id="r"):
    replayed = cutcard("replay", round_id, "--json").json
    return replayed["tags_by_player"] or replayed["tags"]


def part(player, stake, tags, paid=None):
    bet = behind((stake, 2 * stake if paid is None else paid), player=player, opening=stake)
    seat = cards_only(hand("KH QD"), behind=[bet])
    return round_("TS 8H", seat, id="live", time=MARCH, partial=True, tags=tags)


def adjust(home, round_id):
    with open_home(home) as opened:
        proposal = adjustments.Proposal(round=("default", round_id))
        adjustments.propose(opened, id_ := new_id("A"), proposal, "short", "a")
        adjustments.approve(opened, id_, "b")


@pytest.fixture
def licences(cutcard, history, home):
    """Two licences and some rounds with none, with faults, adjustments, a void and disputes."""
    void = round_("TS", box(hand("KH 5D", "", 10), player="v"), status="void", reason="misdeal")
    cutcard(
        "import",
        history(
            win("mt", paid=17, tags=MT | {"brand": "Ace"}),
            win("mt-2", tags=MT),
            win("uk", paid=15, tags=UK),
            win("none"),
            void | {"round": "void", "tags": UK},
            part("ann", 100, MT),
        ),
    )
    cutcard("import", history(part("bob", 1000, UK, paid=1993), part("cai", 10_000, None)))
    cutcard("import", statement("d deposit 5 -"), "--extract")
    adjust(home, "mt")
    adjust(home, "live")
    with open_home(home) as opened:
        for player, rounds in ("p", ["mt"]), ("bob", ["live"]), ("p", []):
            disputes.open_dispute(opened, new_id("D"), player, "I won", rounds, None, "a")


def summed(section):
    """A section's totals, by the text that comes before the numbers and by column."""
    found = Counter()
    for row in section["totals"]:
        is_number = [cell.lstrip("-").replace(".", "").isdigit() for cell in row]
        label = tuple(row[: is_number.index(True)])
        for column, cell, counts in zip(section["total_columns"], row, is_number, strict=True):
            found[*label, column] += Decimal(cell) if counts else 0
    return found


def test_the_cuts_of_every_report_add_up_to_the_whole(licences, report, revenue, home):
    assert revenue("licence=MT") == ("120.00", "-120.00")  # With 3.00 repaid.
    assert revenue("licence=UK") == ("1020.00", "-1005.00")  # With 7.00 repaid.
    assert revenue("licence=") == ("10010.00", "-10010.00")
    assert revenue("licence=MT", "brand=") == ("110.00", "-110.00")
    assert revenue("licence=mt") is revenue("licence=M") is None
    for kind in KINDS:
        cuts = [report(kind, f"licence={value}")["sections"] for value in ("MT", "UK", "")]
        for title, whole in report(kind)["sections"].items():
            if title == "Rounds by reason":  # The live round is in all three.
                assert [summed(cut[title])["Rounds",] for cut in cuts] == [3, 3, 2]
                continue
            total = Counter()
            for cut in cuts:
                total.update(summed(cut[title]))
            assert total == summed(whole), title
            assert all(summed(cut[title]) != total for cut in cuts) or kind == "unsettled"
    slices.check(home)


def test_each_row_is_under_its_own_licence(licences, report):
    def column(kind, title, name, tag):
        section = report(kind, tag)["sections"][title]
        return sorted(row[section["columns"].index(name)] for row in section["rows"])

    assert column("findings", "Findings", "Owed", "licence=UK") == ["5.00", "7.00"]
    assert column("findings", "Adjustments", "Amount", "licence=UK") == ["7.00"]
    assert column("findings", "Adjustments", "Amount", "licence=MT") == ["3.00"]
    assert column("disputes", "Disputes", "Player", "licence=UK") == ["bob"]
    assert column("disputes", "Disputes", "Rounds", "licence=") == ["0"]
    assert column("unsettled", "Rounds", "Round", "licence=UK") == ["void"]
    assert column("unsettled", "Rounds", "Round", "licence=MT") == []
    assert column("balances", "By player", "Player", "licence=MT") == ["ann", "p"]
    assert column("balances", "By player", "Deposits", "licence=") == ["0.00", "5.00"]
    assert column("verified", "Stakes by reason", "Staked", "licence=MT") == ["110.00"]
    facts = report("revenue", "licence=MT")["facts"]
    assert (facts["Tags"], facts["Included"]) == ("licence=MT", "3 of the period's 6 rounds")
    assert "2 rounds of the period have players with no tag licence" in facts["Left out"]
    assert "3 rounds have players with another value for licence. In use: UK" in facts["Left out"]
    assert facts["Verified"].startswith("1 of 3 rounds")
    assert "Tags" not in report("revenue")["facts"]


def test_a_rounds_page_shows_its_tags(licences, dashboard):
    viewer = dashboard.user("viewer")
    assert "Tags: licence=UK" in viewer.get("/round?id=uk").text
    assert "Tags:" not in viewer.get("/round?id=none").text
    assert "licence=UK for " in viewer.get("/round?id=live").text


def test_the_dashboard_and_the_api_filter_by_tags(licences, dashboard):
    viewer, reader = dashboard.user("viewer"), dashboard.token("read")
    page = viewer.get("/reports/revenue?from=2026-01-01&to=2099-01-01&tag=licence=MT&tag=brand=")
    assert "Ignored" not in page.text
    sheet = page.follow("Player balances").follow("Download as CSV").response.text
    assert "licence=MT, and no tag brand" in sheet
    assert "Included,2 of" in sheet

    def found(query):
        listed = reader.get(f"/api/v1/rounds?{query}").response.json["rounds"]
        return sorted(each["round"] for each in listed)

    assert found("tag=licence=UK") == ["live", "uk", "void"]
    assert found("tag=licence=MT&tag=brand=Ace") == ["mt"]
    assert found("tag=licence=") == ["live", "none"]
    assert (found("tag=licence=UK&player=bob"), found("tag=licence=UK&q=ann")) == (["live"], [])
    assert {row["round"] for row in viewer.get("/rounds.csv?tag=brand=Ace").rows} == {"mt"}
    assert "licence=UK, for bob" in viewer.get("/round?id=live").text
    for address in "/rounds", "/reports/revenue", "/reports/revenue.csv", "/api/v1/rounds":
        refused = viewer.get(f"{address}?tag=license=MT")
        assert refused.status in (400, 422)
        assert "No round has a tag named license. Rounds have brand and" in refused.response.text


@pytest.mark.parametrize(
    ("tag", "cause"),
    [
        ("license=MT", "No round has a tag named license"),
        ("MT", "is not NAME=VALUE"),
        ("", "NAME="),
        ("licence=MT,brand=Ace", "only ; separates tags"),
    ],
)
def test_a_mistyped_filter_gives_no_report(cutcard, history, tag, cause):
    cutcard("import", history(win(tags=MT)))
    refused = cutcard("report", "revenue", *ALWAYS, "--tag", tag)
    assert (refused.status, refused.out, cause in refused.err) == (2, "", True)


def test_a_value_that_no_round_has_gives_an_empty_report_with_a_warning(cutcard, history):
    cutcard("import", history(win(tags=MT)))
    assert not cutcard("report", "revenue", *ALWAYS, "--tag=licence=MT").err
    empty = cutcard("report", "revenue", *ALWAYS, "--tag=licence=mt")
    assert all("No round of any period has licence=mt" in text for text in (empty.out, empty.err))


def test_other_tags_make_a_duplicate_with_a_warning(cutcard, history):
    cutcard("import", first := history(win(tags=MT), win("bare"), part("ann", 1, MT)))
    assert "other tags" not in cutcard("import", first).err
    again = history(win(tags=UK), win(), win("bare", tags=UK), part("ann", 1, UK))
    done = cutcard("import", again, "--json")
    assert import_counts(done) == [0, 4, 0, 0]
    assert "4 were already recorded with other tags" in done.err
    assert [tags_of(cutcard, id_) for id_ in ("r", "bare", "live")] == [MT, {}, MT]
    cutcard("retract", first.name, "--reason=wrong licence")
    cutcard("import", again)
    assert [tags_of(cutcard, id_) for id_ in ("r", "bare", "live")] == [UK, UK, UK]


def test_the_rest_of_an_open_round_brings_tags_only_if_it_had_none(cutcard, history):
    cutcard("import", history(OPEN, OPEN | {"round": "tagged", "tags": MT}))
    rest = history(SETTLED | {"tags": UK}, SETTLED | {"round": "tagged", "tags": UK})
    done = cutcard("import", rest, "--json")
    assert import_counts(done) == [2, 0, 0, 0]
    assert "1 was already recorded with other tags" in done.err
    assert (tags_of(cutcard), tags_of(cutcard, "tagged")) == (UK, MT)
    cutcard("retract", rest.name, "--reason=x")
    assert tags_of(cutcard) == {}


def test_accepting_a_version_says_where_its_money_moves(cutcard, history, revenue):
    cutcard("import", history(win(paid=19, tags=MT), win("other", tags=MT)))
    assert "1 has other tags than the recorded" in cutcard("import", history(win())).err
    assert "tags" not in cutcard("replay", "r", "--json").json["findings"][-1]["message"]
    accepted = cutcard("accept", "r", "--reason=resettled")
    assert "under licence=MT now counts under no tags" in accepted.out + accepted.err
    assert revenue("licence=") == revenue("licence=MT") == ("10.00", "-10.00")


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        (["vip"], {}),
        ("vip", {}),
        ({"licence": "MT, brand=Ace"}, {}),
        (MT | {"no good": "x", "list": [1], "long": "x" * 65, "two": "a;b", "nul": "\0"}, MT),
        ({f"t{n}": n for n in range(9)}, {f"t{n}": str(n) for n in range(8)}),
    ],
)
def test_tags_that_cannot_be_read_are_warned_of_and_reject_nothing(cutcard, history, written, kept):
    done = cutcard("import", history(win(tags=written)), "--json")
    assert import_counts(done) == [1, 0, 0, 0]
    assert "tag" in done.err
    assert tags_of(cutcard) == kept


def test_the_command_line_wins_over_the_source_and_that_over_the_record(cutcard, history, home):
    cutcard("source", "add", "acme", "--tag", "licence=MT", "--tag", "old=x")
    cutcard("source", "add", "acme", "--tag", "Brand=Ace", "--tag", "old=", "--currency", "EUR")
    assert cutcard("source", "list", "--json").json["tag"] == MT | {"brand": "Ace"}
    file = history(win(tags=UK | {"channel": "app"}))
    assert "overruled" in cutcard("import", file, "--source=acme", "--tag", "brand=King").err
    assert tags_of(cutcard) == MT | {"brand": "King", "channel": "app"}
    assert "no tag" in cutcard("source", "add", "acme", "--without", "tag").out


def test_a_post_gets_the_tags_of_its_saved_source(cutcard, dashboard):
    cutcard("source", "add", "acme", "--tag", "licence=MT")
    rounds = {"rounds": [win(tags={"brand": "Ace"})]}
    dashboard.token("post", "acme").client.post("/api/v1/rounds", json=rounds)
    assert tags_of(cutcard) == MT | {"brand": "Ace"}


SHEET = """round,currency,dealer,box,player,bet,cards,stake,paid,Casino
r,EUR,TS 8H,1,ann,10,KH QD,10,20,1
r,EUR,TS 8H,2,bob,10,KS QS,10,20,NA
"""
NESTED = {
    "id": "r",
    "d": "TS 8H",
    "seats": [{"who": "ann", "site": 1}, {"who": "bob", "site": "NA"}],
}
CONSTANTS = '[values.tag_brand]\n1 = "Ace"\n[constants]\ntag_licence = "MT"\n'
PATHS = """currency = "EUR"\nbet = 10\npaid = 20\ncards = "K Q"
[round]\nround = "id"\ndealer = "d"\nboxes = "seats"\n[box]\nplayer = "who"\ntag_brand = "site"
"""


@pytest.mark.parametrize(
    ("content", "mapping"),
    [(SHEET, '[columns]\ntag_brand = "Casino"'), (json.dumps(NESTED), PATHS)],
    ids=["sheet", "nested"],
)
def test_a_mapping_gives_each_player_tags(cutcard, content, mapping):
    mapping = saved(CONSTANTS + mapping)
    done = cutcard("import", saved(content), "--ruleset=five-box", "--mapping", mapping)
    assert not done.err
    assert tags_of(cutcard) == {"ann": MT | {"brand": "Ace"}, "bob": MT | {"brand": "NA"}}
    assert cutcard("replay", "r", "--json").json["tags"] == MT


@pytest.mark.parametrize("file_format", ["jsonl", "csv", "xlsx"])
def test_an_export_keeps_the_tags(cutcard, history, file_format):
    odd = {"brand": 'Zoë, "Ltd" + 1'}
    cutcard("import", history(win(tags=odd), part("ann", 1, MT), part("bob", 2, None), win("bare")))
    cutcard("export", "--format", file_format, "--output", "out")
    cutcard("--home=second", "import", "out")
    exported = cutcard("export").lines
    assert cutcard("--home=second", "export").lines == exported
    assert exported[0]["tags"] == odd
    assert [bet.get("tags") for bet in exported[1]["boxes"][0]["behind"]] == [MT, None]


def test_an_export_has_the_column_only_once_a_round_is_tagged(cutcard, history):
    def last_column():
        return cutcard("export", "--format=csv").out.splitlines()[0].split(",")[-1]

    cutcard("import", history(win()))
    assert last_column() == "round_unknown"
    cutcard("import", history(part("ann", 1, MT)))
    assert last_column() == "tags"


def test_a_workbooks_own_column_of_tags_rejects_no_row(cutcard):
    rows = *table(), ["Total", "", "", "", "EUR", *[""] * 7, "6293.00", *[""] * 4]
    cells = "tags", "=A1", "vip", "#N/A", 5, "checked"
    book = as_xlsx([[*row, cell] for row, cell in zip(rows, cells, strict=True)])
    done = cutcard("import", saved(book), "--json")
    assert (import_counts(done), "`tags` is ignored" in done.err) == ([2, 0, 0, 0], True)


def test_the_evidence_of_a_tagged_round_verifies(cutcard, history):
    cutcard("import", history(part("ann", 1, MT), part("bob", 2, UK)))
    cutcard("evidence", "live", "--output", "proof")
    checked = cutcard("verify-evidence", "proof", "--key", cutcard("key").out.strip())
    assert checked.status == 0
    assert "licence=UK, for bob" in checked.out


def test_a_test_account_is_reported_apart_from_its_mark_on(licences, cutcard, report, revenue):
    earlier = "--at", saved(cutcard("checkpoint").out)
    whole = {kind: report(kind)["sections"] for kind in KINDS}
    for player in "bob", "v":
        assert not cutcard("test-account", "add", player, "--reason", "QA").err
    assert revenue("licence=UK") == ("10.00", "-5.00")
    assert revenue("licence=UK", section="Test accounts by day") == ("1010.00", "-1000.00")
    assert list(report("revenue", "licence=MT")["sections"]) == ["By day"]
    assert revenue("licence=UK", at=earlier) == ("1020.00", "-1005.00")
    for kind in "revenue", "balances", "unsettled":
        main, apart, listed = report(kind)["sections"].values()
        (before,) = whole[kind].values()
        total = summed(main)
        total.update(summed(apart))
        assert total == summed(before) != summed(main)
        assert apart["rows"]
        assert not {"bob", "v"} & {cell for row in main["rows"] for cell in row}
        assert [row[0] for row in listed["rows"]] == (
            ["v"] if kind == "unsettled" else ["bob", "v"]
        )
        assert all(by.startswith("shell:") for _, by, _ in listed["rows"])
    assert report("findings")["sections"] == whole["findings"]
    assert cutcard("verify", "--json").json["intact"]
    for player in "bob", "v":
        cutcard("test-account", "remove", player, "--reason", "real after all")
    assert {kind: report(kind)["sections"] for kind in KINDS} == whole


def test_a_filing_changes_only_by_a_mark_that_moves_its_money(licences, cutcard, dashboard):
    filed = cutcard("report", "revenue", *ALWAYS, "--tag=licence=MT", "--mark-filed")
    assert "2 rounds of the period have players with no tag licence" in filed.err
    cutcard("test-account", "add", "bob", "--reason=QA")
    assert cutcard("filings", "--json").json["state"] == "unchanged"
    cutcard("test-account", "add", "ann", "--reason=QA")
    filing = cutcard("filings", "--json").json["filing"]
    restated = cutcard("filings", "restate", filing).out
    assert "Tags,licence=MT" in restated
    assert "Test account marked ann" in restated
    assert "marked bob" not in restated
    page = dashboard.user().get(f"/reports/filings/{filing}").follow("The report as it is now")
    assert "Tags licence=MT" in page.text


def test_an_analyst_marks_a_player_on_their_page(cutcard, history, dashboard, monkeypatch):
    cutcard("import", history(win()))
    assert not dashboard.user("viewer").get("/player?id=p").offers("Mark")
    page = dashboard.user().get("/player?id=p")
    assert "cannot be left empty" in page.submit("Mark", reason=" ").text
    page = page.submit("Mark", reason="<b>QA</b>")
    assert "This is a test account" in page.text
    assert "<b>QA</b>" in page.text
    assert "test account marked" in page.visitor.get("/activity").text.replace("-", " ")
    listed = cutcard("test-account", "list", "--json").json
    assert (listed["player"], listed["by"], listed["reason"]) == ("p", "analyst", "<b>QA</b>")
    assert "no money is recorded" in cutcard("test-account", "add", "P", "--reason=x").err
    monkeypatch.setattr("service.casework.marks.MAX_TEST_ACCOUNTS", 2)
    assert "at most 2 test accounts" in cutcard("test-account", "add", "q", "--reason=x").err
    page = page.submit("Remove the mark", reason="a mistake")
    assert "This was a test account. analyst removed the mark" in page.text
    assert "a mistake" in page.text
    assert cutcard("test-account", "remove", "p", "--reason=x").status == 2
