import json

from tests.support.paths import CASES
from tests.support.rounds import as_labelled

EXPECTED = [json.loads(line) for line in (CASES / "expected.jsonl").read_text().splitlines()]


def test_check_gives_each_worked_round_its_verdict(cutcard):
    checked = cutcard("check", CASES / "rounds.jsonl", "--json")
    assert [as_labelled(*pair) for pair in zip(checked.lines, EXPECTED, strict=True)] == EXPECTED
    assert checked.status == 1


def test_import_then_replay_says_what_check_says(cutcard):
    checked = cutcard("check", CASES / "rounds.jsonl", "--json").lines
    assert cutcard("import", CASES / "rounds.jsonl", "--json").json["recorded"] == len(EXPECTED)
    for verdict in checked:
        replayed = cutcard("replay", verdict["round"], "--json")
        assert {key: replayed.json[key] for key in verdict} == verdict
        assert replayed.status == (verdict["verdict"] == "fault")
