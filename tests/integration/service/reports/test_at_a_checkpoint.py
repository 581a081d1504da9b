import csv
import io
import json
from datetime import timedelta
from pathlib import Path

import pytest
from openpyxl import load_workbook

from domain.errors import CutcardError
from service.casework import disputes
from service.core.audit_log import record_action
from service.core.free_text import new_id
from service.core.home import now, open_home
from service.integrity.earlier import home_at, time_of_last_event
from service.integrity.trusted_inputs import read_trusted_checkpoint
from service.reports.kinds import KINDS
from tests.support.homes import sql
from tests.support.rounds import hand, round_, win
from tests.support.sheets import at, statement

PERIOD = "--from", "2026-03-01", "--to", "2199-12-31"


def facts(text):
    return dict(row for row in csv.reader(io.StringIO(text)) if len(row) == 2)


@pytest.fixture
def then(cutcard, history, dashboard):
    """The checkpoint of a home that has something for every report."""
    unfinished = round_("TS", hand("KH QD", "", None), id="open", status="open", time=at(3))
    cutcard("settings", "operator", "Harbour Ltd")
    cutcard("import", history(win("short", paid=17, time=at(1)), win("b", time=at(2)), unfinished))
    cutcard("import", statement("d deposit 100 - p 1"))
    disputes.open_dispute(dashboard.home, new_id("D"), "p", "I won", ["short"], None, "a")
    cutcard("checkpoint", "--output", "then.txt")
    return "then.txt"


def test_a_report_at_a_checkpoint_is_the_same_bytes_whatever_happens_later(
    cutcard, history, dashboard, then, monkeypatch
):
    asked = [(kind, "--format", "json" if n % 2 else "csv") for n, kind in enumerate(KINDS)]
    before = [cutcard("report", *each, *PERIOD, "--at", then).out for each in asked]
    live = [cutcard("report", kind, *PERIOD).out.partition("\r\n\r\n")[2] for kind in KINDS]
    assert before[0].endswith(live[0])
    assert "not yet due" in before[4]

    void = round_("TS", hand("KH QD", "", 10), id="open", status="void", reason="cut", time=at(3))
    cutcard("import", late := history(win("late", paid=30, time=at(4)), void))
    dashboard.make_good("/round?id=short")
    disputes.open_dispute(dashboard.home, new_id("D"), "p", "Again", ["b"], None, "a")
    cutcard("settings", "operator", "Another Ltd")
    cutcard("replace-key", "--reason", "due")
    monkeypatch.setattr("cli.commands.reports.now", lambda: now() + timedelta(days=400))

    for kind, old in zip(KINDS, live, strict=True):
        assert not cutcard("report", kind, *PERIOD).out.endswith(old), kind
    cutcard("retract", late.name, "--reason", "a mistake")
    assert [cutcard("report", *each, *PERIOD, "--at", then).out for each in asked] == before
    assert facts(before[0])["Operator"] == json.loads(before[1])["operator"] == "Harbour Ltd"


def test_now_is_when_the_last_event_was_recorded_and_not_when_it_happened(cutcard, history, home):
    began = now()
    cutcard("import", history(win(time=at(1))), statement("b bet 10 r p 1"))
    with open_home(home) as opened:
        positions = range(2, opened.journal.last_position() + 1)
        times = [time_of_last_event(opened.journal.up_to(position)) for position in positions]
    assert began < min(times) < max(times) == times[-1] < now()


@pytest.mark.parametrize("options", [("--bom",), ("--format", "json")], ids=["csv", "json"])
def test_a_reports_own_file_names_its_checkpoint(cutcard, history, options):
    cutcard("import", history(win(time=at(1))))
    cutcard("report", "revenue", *PERIOD, *options, "--output", "sent")
    cutcard("import", history(win("late", time=at(2))))
    again = cutcard("report", "revenue", *PERIOD, "--at", "sent")
    assert again.out.endswith("all,EUR,10.00,20.00,-10.00\r\n")


def test_a_witnesss_signature_does_not_change_the_report(cutcard, then):
    Path("seen.txt").write_text(Path(then).read_text("utf-8") + "— witness AAAAAAAA\n", "utf-8")
    reports = [cutcard("report", "revenue", *PERIOD, "--at", x).out for x in (then, "seen.txt")]
    assert reports[0] == reports[1] != ""


def test_a_checkpoint_of_another_history_gives_no_report(cutcard, history, then):
    cutcard("--home", "other", "import", history(win()))
    cutcard("--home", "other", "checkpoint", "--output", "other.txt")
    origin, size, rest = Path(then).read_text("utf-8").split("\n", 2)
    Path("longer.txt").write_text(f"{origin}\n{size}0\n{rest}", "utf-8")
    Path("edited.txt").write_text(f"{origin}\n{int(size) - 1}\n{rest}", "utf-8")
    causes = {
        "other": "is of the journal",
        "longer": "cut short",
        "edited": "does not fit its text",
    }
    for name, cause in causes.items():
        result = cutcard("report", "revenue", *PERIOD, "--at", f"{name}.txt", "--output", "out")
        assert result.status > 0
        assert cause in result.err
        assert not Path("out").exists()


def test_a_checkpoint_that_the_key_signed_for_a_rewritten_history_gives_no_report(
    cutcard, dashboard, then
):
    origin, size, _ = Path(then).read_text("utf-8").split("\n", 2)
    signed = dashboard.home.journal.keys.signer().sign(f"{origin}\n{size}\n{'A' * 43}=\n")
    Path("fork.txt").write_text(signed, "utf-8")
    assert "was rewritten" in cutcard("report", "revenue", *PERIOD, "--at", "fork.txt").err


def test_nothing_can_be_recorded_in_a_home_at_a_checkpoint(home, then):
    with (
        open_home(home) as opened,
        home_at(opened, read_trusted_checkpoint(Path(then))) as earlier,
        pytest.raises(CutcardError, match="earlier checkpoint"),
    ):
        record_action(earlier, "a", "signed-in")


@pytest.mark.sqlite
def test_going_back_does_not_mend_damage_before_anyone_has_seen_it(cutcard, history, home):
    cutcard("import", history(*(win(f"r{n}", time=at(n)) for n in range(80))))
    cutcard("checkpoint", "--output", "then.txt")
    sql(home, "UPDATE tiles SET hashes = zeroblob(8192) WHERE tier = 0 AND number = 1")
    result = cutcard("report", "revenue", *PERIOD, "--at", "then.txt")
    assert (result.status, "stored hashes are damaged" in result.err) == (2, True)
    assert cutcard("verify", "--json").json["problems"]


def test_a_workbook_is_chosen_by_its_name_and_keeps_the_operator_as_text(cutcard, history):
    cutcard("import", history(win(time=at(1))))
    cutcard("settings", "operator", "=1+1")
    cutcard("report", "revenue", *PERIOD, "--output", "march.xlsx")
    *_, (label, name) = load_workbook("march.xlsx")["About"].rows
    assert (label.value, name.value, name.data_type) == ("Operator", "=1+1", "s")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--from 2026-03-02 --to 2026-03-01", "before it begins"),
        ("--from March --to 2026-03-01", "write a day like"),
        ("--from 0001-01-01 --to 9999-12-31", "years 1970 to 2200"),
        ("--from 2026-03-01 --to 2026-03-01 --timezone Mars", "unknown time zone"),
        ("--from 2026-03-01 --to 2026-03-01 --at missing", "no such file"),
        ("--from 2026-03-01 --to 2026-03-01 --reference R1", "goes with --mark-filed"),
    ],
)
def test_a_wrong_option_is_named(cutcard, options, cause):
    result = cutcard("report", "revenue", *options.split())
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
