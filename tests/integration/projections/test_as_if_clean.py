"""After any correction, every figure is that of a clean import of the rounds that stand."""

import json
from functools import cache
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from bench.rigged import Server
from importers.history.json_format import history_json
from projections.db import worklist
from projections.fairness import feeding
from projections.runner import views
from tests.support import slices
from tests.support.rounds import NOON, hand, round_, rules, win
from tests.support.views import rows

WHY = "--reason", "a mistake"
COMMANDS = "fairness", "returns", "balances", "findings", "incidents"


@cache
def _dealt(fault, rounds):
    server = Server(rules(), Random(2))
    server.fault = fault
    return [replace(server.round(), time=NOON) for _ in range(rounds)]


def table(name, rounds, fault=None):
    """Return a table's rounds as history. Tables with one fault are dealt the same cards."""
    records = (replace(x, table=name, round=f"{name}-{x.round}") for x in _dealt(fault, rounds))
    return [history_json(record, rules()) for record in records]


def figures(cutcard, home="cutcard-data"):
    found = {name: cutcard("--home", home, name, "--json").lines for name in COMMANDS}
    found["findings"].sort(key=lambda finding: finding["id"])  # They are in the order recorded.
    for incident in found["incidents"]:  # These go by when each home imported.
        del incident["detected"], incident["regulator"]
    return found


def alarms(cutcard):
    return [(x["table"], x["test"]) for x in cutcard("fairness", "--json").lines if x["alarm"]]


@pytest.fixture
def small_blocks(monkeypatch):
    """Look after every 10 rounds, so that a few dozen make several looks and snapshots."""
    for module in (
        "replay.fairness.monitor",
        "projections.fairness.queries",
    ):
        monkeypatch.setattr(f"{module}.ROUNDS_PER_BLOCK", 10)
    monkeypatch.setattr(feeding, "BLOCKS_PER_SNAPSHOT", 2)
    monkeypatch.setattr(worklist, "ROWS_PER_CHUNK", 7)


def test_retracted_tables_keep_no_share_of_the_risk(cutcard, history, dashboard):
    Path("wrong.toml").write_text('extends = "five-box"\nname = "wrong"\ndealer = "hit-soft-17"\n')
    rigged = table("rigged", 100, "short-of-tens")
    file = history(*rigged, *(win(f"{n}", table=f"t{n}", time=str(NOON)) for n in range(15)))
    cutcard("--home", "clean", "import", file)
    cutcard("import", file, "--ruleset", "wrong.toml")
    cutcard("retract", file.name, *WHY)
    assert "No table" in dashboard.user().get("/fairness/1").text
    cutcard("import", file)
    assert ("rigged", "rank-ten-value") in alarms(cutcard)
    assert figures(cutcard) == figures(cutcard, "clean")


def test_a_table_that_moves_up_gets_the_alarm_that_its_new_share_gives(cutcard, history):
    early = history(*(win(f"{n}", table=f"t{n}") for n in range(16)))
    rigged = history(*table("rigged", 100, "short-of-tens"))
    cutcard("import", early, rigged)
    assert alarms(cutcard) == []
    cutcard("retract", early.name, *WHY)
    assert ("rigged", "rank-ten-value") in alarms(cutcard)
    cutcard("--home", "clean", "import", rigged)
    assert figures(cutcard) == figures(cutcard, "clean")
    assert cutcard("verify", "--json", "--workers", 2).json["intact"]


def test_a_version_keeps_no_place_from_a_retracted_import(cutcard, history):
    rigged = table("rigged", 100, "short-of-tens")
    first = history(rigged[0] | {"time": "2026-01-01T00:00:00Z"})
    standing = history(*(win(f"{n}", table=f"t{n}", time=str(NOON)) for n in range(16)), *rigged)
    cutcard("import", first, standing)
    cutcard("accept", rigged[0]["round"], *WHY)
    assert alarms(cutcard)
    cutcard("retract", first.name, *WHY)
    cutcard("--home", "clean", "import", standing)
    assert (alarms(cutcard), figures(cutcard)) == ([], figures(cutcard, "clean"))
    assert cutcard("verify", "--json").json["intact"]


def test_a_recount_blames_the_round_that_the_first_count_did(cutcard, history):
    """The seventh king of hearts comes in a continuation of the shoe's first round."""
    begun = round_("TS", hand("2C 5D", "", None), status="open", shoe="s")
    ended = round_("TS 8H", hand("2C 5D KH", "hit stand", 0), shoe="s")
    kings = [round_("9C 9S", hand("KH 9D", paid=20), id=f"{n}", shoe="s") for n in range(6)]
    cutcard("import", history(begun, *kings), history(ended))
    before = cutcard("findings", "--json").lines
    assert [(finding["round"], finding["kind"]) for finding in before] == [("r", "cards")]
    cutcard("import", mistake := history(win("x", shoe="s")))
    cutcard("retract", mistake.name, *WHY)
    assert cutcard("findings", "--json").lines == before


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("seed", range(3))
def test_whatever_is_imported_accepted_and_retracted(cutcard, history, home, monkeypatch, seed):
    random, faults = Random(seed), {"a": None, "b": "short-of-tens", "c": None, "d": "safe-cards"}
    waiting = {name: table(name, 250, fault) for name, fault in faults.items()}
    files, resettled = {}, {}  # What stands: rounds by file, and an accepted version by file.

    def send():
        rounds = []
        for name in random.sample(sorted(waiting), 2):
            count = random.choice((1, 15, 60))
            rounds, waiting[name] = rounds + waiting[name][:count], waiting[name][count:]
        cutcard("import", file := history(*rounds))
        files[file.name] = rounds

    def resettle():
        taken = {version["round"] for version in resettled.values()}
        rounds = [x for rounds in files.values() for x in rounds if x["round"] not in taken]
        version = json.loads(json.dumps(random.choice(rounds)))
        version["boxes"][0]["hands"][0]["paid"] = "1.23"
        version["table"] = random.choice((version["table"], "b", "elsewhere"))
        cutcard("import", file := history(version))
        assert cutcard("accept", version["round"], *WHY).status == 0
        resettled[file.name] = version

    def retract():
        """A file goes with the versions that replaced its rounds."""
        name = random.choice([*files, *resettled])
        ids = {x["round"] for x in files.pop(name, ())}
        for gone in {name, *(file for file, x in resettled.items() if x["round"] in ids)}:
            resettled.pop(gone, None)
            assert cutcard("retract", gone, *WHY).status == 0

    for step in (
        send,
        send,
        send,
        *random.choices((send, resettle, resettle, retract), k=6),
        retract,
    ):
        before = slices.snapshot(home) if home.exists() else None
        (step if files else send)()
        if before and step is not send:
            slices.check_since(home, before)
    versions = {version["round"]: version for version in resettled.values()}
    standing = (versions.get(x["round"], x) for rounds in files.values() for x in rounds)
    cutcard("--home", "clean", "import", history(*standing))
    assert figures(cutcard) == figures(cutcard, "clean")
    kept = rows(home)
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", random.choice((300, 10_000)))
    cutcard("rebuild", "--only=fairness")
    assert rows(home) == kept
    slices.in_small_slices(monkeypatch, 700)
    cutcard("rebuild")
    assert rows(home) == kept


def test_a_catch_up_makes_up_for_any_number_of_corrections_in_one_pass(
    cutcard, history, monkeypatch
):
    rounds = [win(f"{n}") for n in range(30)]
    cutcard("import", history(*rounds))
    for number in range(5):
        cutcard("import", history(win(f"{number}", paid=19), win(f"later-{number}")))
        cutcard("accept", f"{number}", *WHY)
    fed, feed = [], feeding.feed
    monkeypatch.setattr(feeding, "feed", lambda *given: fed.extend(given[-1]) or feed(*given))
    monkeypatch.setattr(views, "EVENTS_PER_BATCH", 20)
    cutcard("rebuild", "--only", "fairness")
    assert len(fed) == 35 + 35  # Each round as it ends, and once more for all the corrections.
    assert cutcard("verify", "--json").json["intact"]
    assert len(fed) == 35 + 35 + 35  # It knows the end, and so feeds each round once.
