"""The fairness tests of live tables, as their rounds are imported, posted and corrected."""

from random import Random

import pytest
from msgspec.structs import replace

from domain.rounds.record import Unknown
from importers.history.json_format import history_json
from projections.fairness import projection
from service.ops.monitoring import measure
from tests.support.live_tables import SEVEN_SEATS, SHARED, LiveTable, parts_of

WHY = ["--reason", "a mistake"]


def dealt(rules, rounds, **options):
    table = LiveTable(rules, Random(1), **options)
    return [table.round() for _ in range(rounds)]


def written(records, rules):
    return [history_json(record, rules) for record in records]


def figures(cutcard, home="cutcard-data"):
    return [cutcard("--home", home, command, "--json").lines for command in ("fairness", "returns")]


@pytest.fixture
def read_again(monkeypatch):
    """The ids of the rounds that the fairness tests have read from the journal."""
    ids, read = [], projection.read_round_versions

    def spy(*arguments):
        versions = read(*arguments)
        ids.extend(version.opened.round for version in versions.values())
        return versions

    monkeypatch.setattr(projection, "read_round_versions", spy)
    return ids


def test_a_correction_reads_no_other_large_round_again(cutcard, history, read_again, monkeypatch):
    monkeypatch.setattr(projection, "PLAYERS_WORTH_A_DIGEST", 3)
    rounds = written(dealt(SHARED, 130, players=3), SHARED)
    resettled = written(dealt(SHARED, 50, players=3), SHARED)[-1]
    resettled["boxes"][0]["hands"][0]["paid"] = "1.00"
    cutcard("import", history(*rounds), history(resettled))
    cutcard("accept", "r-50", *WHY)
    assert set(read_again) == {"r-50"}
    cutcard("--home", "clean", "import", history(*rounds[:49], resettled, *rounds[50:]))
    assert figures(cutcard) == figures(cutcard, "clean")
    assert cutcard("verify", "--json").json["intact"]


@pytest.mark.parametrize("rules", [SHARED, SEVEN_SEATS], ids=["shared", "seven seats"])
def test_a_fair_table_in_parts_has_the_figures_that_it_has_whole(cutcard, history, rules):
    records = dealt(rules, 110, players=4)
    parts = [parts_of(record) for record in records]
    winners, others = [each[0] for each in parts], [part for each in parts for part in each[1:]]
    cutcard("import", history(*written(winners, rules)), history(*written(others, rules)))
    cutcard("--home", "whole", "import", history(*written(records, rules)))
    assert figures(cutcard) == figures(cutcard, "whole")
    assert cutcard("fairness").status == 0
    assert cutcard("verify", "--json").json["intact"]


def test_a_round_that_is_posted_in_parts_is_read_again_once(
    cutcard, history, dashboard, read_again
):
    records, client = dealt(SHARED, 101, players=4), dashboard.token("post").client
    earlier = [replace(record, is_partial=True) for record in records[:98]]
    cutcard("import", history(*written(earlier, SHARED)))
    for record in records[98:]:
        for part in written(parts_of(record), SHARED):
            assert client.post("/api/v1/rounds", json=[part]).json["recorded"] == 1
    assert (read_again, measure(dashboard.home).lag_events) == (["r-99", "r-100"], 1)

    cutcard("--home", "whole", "import", history(*written(records, SHARED)))
    assert figures(cutcard) == figures(cutcard, "whole")
    assert (read_again, measure(dashboard.home).lag_events) == (["r-99", "r-100", "r-101"], 0)
    assert cutcard("verify", "--json").json["intact"]


def test_a_round_whose_first_part_names_no_table_counts_once(cutcard, dashboard):
    client, imports = dashboard.token("post").client, []
    first, *others = parts_of(dealt(SHARED, 1, players=4)[0])
    for part in written([replace(first, table=None), *others], SHARED):
        imports.append(client.post("/api/v1/rounds", json=[part]).json["import"])
        assert [x["bets"] for x in figures(cutcard)[1] if x["bet"] == "main"] == [1]
    assert cutcard("verify", "--json").json["intact"]
    cutcard("retract", imports[0], *WHY)
    assert [x["table"] for x in figures(cutcard)[1] if x["bet"] == "main"] == ["studio"]
    assert cutcard("verify", "--json").json["intact"]


def test_what_is_not_tested_is_shown_with_its_reason(cutcard, history, dashboard):
    records = dealt(SEVEN_SEATS, 100, players=2)
    records[4].boxes[0].unknown = (Unknown("form", "<b>splitHands"),)
    records[9].unknown = (Unknown("status", "Cancelled"),)
    power = replace(SHARED, unknown_rules="no nines or tens")
    stripped = [replace(x, source="power") for x in dealt(SHARED, 3, players=2, lacks="9T")]
    cutcard("import", history(*written(records, SEVEN_SEATS), *written(stripped, power)))

    told, viewer = cutcard("fairness"), dashboard.user("viewer")
    page = viewer.get("/fairness").follow("What is not tested")
    for text in " ".join(told.out.split()), page.text:
        assert "100 rounds, 99 of them tested" in text
        assert "Only the dealer's cards are still tested: in round r-5" in text
        assert "<b>splitHands" in text
        assert "with an unknown status: 1 round" in text
    assert "<b>splitHands" not in page.response.text
    assert "No card is tested" in told.out
    assert "no nines or tens" in viewer.get("/fairness/2").text
    results = {(x["source"], x["test"]): x for x in cutcard("fairness", "--json").lines}
    assert results["default", "dealer-busts"]["status"] == "no alarm"
    assert results["default", "player-busts"]["status"] == "not run"
    assert {x["status"] for x in results.values() if x["source"] == "power"} == {"not run"}
    assert len(results["power", "rank-9"]["gaps"]) == 1
    assert cutcard("returns", "--source", "power", "--json").lines[0]["bets"] == 3
