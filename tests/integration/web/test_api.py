"""The JSON API: posting batches, and reading lists and proofs."""

import gc
import json
from base64 import b64decode
from pathlib import Path

import pytest

from domain import stored
from proofs.merkle import is_included, leaf_hash
from tests.support.api import row
from tests.support.homes import select, sql
from tests.support.live import behind
from tests.support.rounds import box, hand, round_, rules, win
from tests.support.sheets import at
from web.api.posting import MAX_ITEMS
from web.requests.access import MAX_BATCH_BYTES


@pytest.fixture
def post(dashboard):
    client = dashboard.token("post").client
    return lambda name, *items, **more: client.post(f"/api/v1/{name}", json={name: items, **more})


@pytest.fixture
def get(dashboard):
    client = dashboard.token("read").client
    return lambda address, **query: client.get(f"/api/v1/{address}", query_string=query)


def test_a_batch_gets_its_verdicts_and_can_be_sent_again(post, cutcard, history):
    rounds = win("a"), win("b", 17)
    first, again = post("rounds", *rounds), post("rounds", *rounds).json
    assert (first.status_code, first.json["recorded"], again["duplicates"]) == (200, 2, 2)
    assert (
        first.json["verdicts"]
        == again["verdicts"]
        == cutcard("check", history(*rounds), "--json").lines
    )
    assert (post("rounds", win("a", 0)).json["conflicts"], again["import"]) == (1, None)
    assert cutcard("retract", first.json["import"], "--reason", "a test batch").status == 0


def test_a_bad_round_is_named_by_field_and_costs_no_other(post):
    reply = post("rounds", win("a"), round_("TS 8H", box(hand("KH QD"), bet="ten"), id="b"), 7)
    assert (reply.status_code, reply.json["recorded"], reply.json["rejected"]) == (422, 1, 2)
    assert [problem["field"] for problem in reply.json["problems"]] == [
        "rounds[1].boxes[0].bet",
        "rounds[2]",
    ]


def test_an_amount_sent_as_a_number_meets_no_float(dashboard, cutcard):
    sent = json.dumps([win()]).replace('"20"', "9007199254740.93")
    dashboard.token("post").client.post("/api/v1/rounds", data=sent)
    assert cutcard("balances", "--json").json["balance"] == "9007199254730.93"


def test_a_token_can_be_held_to_a_source_and_to_approved_rules(dashboard):
    own = {"ruleset": "chips", "source": "other"}
    reply = dashboard.token("post", "acme", rules()).client.post(
        "/api/v1/rounds", json=[win(**own)]
    )
    assert [(verdict["source"], verdict["ruleset"]) for verdict in reply.json["verdicts"]] == [
        ("acme", "five-box")
    ]


def test_wallet_rows_get_the_verdicts_of_their_rounds(post, cutcard):
    post("rounds", win(time=at(0)), win("silent", time=at(1)))
    reply = post(
        "transactions", row("1", "bet", "10"), row("2", "win", 15), row("3", "bet", "1", round="x")
    ).json
    assert [verdict["findings"][0]["owed"] for verdict in reply["verdicts"]] == ["5.00"]
    assert [finding["round"] for finding in reply["without_a_round"]] == ["x"]
    assert cutcard("replay", "silent").status == 0
    post("transactions", covers={"start": at(0), "end": at(5)})
    assert cutcard("replay", "silent").status == 1


def test_a_rejected_row_leaves_its_round_unchecked(post):
    post("rounds", win())
    reply = post("transactions", row("1", "bet", "10"), row("2", "win", "20.001")).json
    assert [problem["field"] for problem in reply["problems"]] == ["transactions[1].amount"]
    assert [(verdict["verdict"], verdict["unchecked"][-1]) for verdict in reply["verdicts"]] == [
        ("verified", "wallet")
    ]


@pytest.mark.parametrize(
    ("name", "body", "status", "field"),
    [
        ("rounds", b'{"rounds": [', 400, "body"),
        ("rounds", b"\xff", 400, "body"),
        ("rounds", b"[" * 100_000, 400, "body"),
        ("rounds", b'{"rounds": [], "rounds": []}', 400, "rounds"),
        ("rounds", json.dumps(win()).encode(), 422, "rounds"),
        ("rounds", b'{"rounds": [], "covers": {}}', 422, "covers"),
        ("rounds", json.dumps([{}] * (MAX_ITEMS + 1)).encode(), 413, "rounds"),
        ("transactions", b'{"transactions": [], "covers": {"end": "2026-03-01"}}', 422, "covers.start"),
        ("transactions", json.dumps([row("1", "bet", "-1")]).encode(), 422, "transactions[0].amount"),
        ("transactions", json.dumps([row("1", "bet", "1", round=None)]).encode(), 422, "transactions[0].round"),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_a_wrong_body_is_refused_by_name(dashboard, name, body, status, field):
    reply = dashboard.token("post").client.post(f"/api/v1/{name}", data=body)
    assert (reply.status_code, reply.json["problems"][0]["field"]) == (status, field)
    assert reply.json["error"]


def test_a_round_of_5000_players_can_be_posted_indented(dashboard):
    crowd = [behind((2, 4), player=f"{number:0150}") for number in range(4999)]
    crowded = round_("TS 8H", box(hand("KH QD", paid=20), behind=crowd))
    body = json.dumps([crowded], indent=8)
    reply = dashboard.token("post").client.post("/api/v1/rounds", data=body)
    assert (len(body) > 3_000_000, reply.json["verdicts"][0]["verdict"]) == (True, "verified")


def test_a_body_past_the_limit_gets_413(dashboard):
    reply = dashboard.token("post").client.post(
        "/api/v1/rounds", data=b"[]".ljust(MAX_BATCH_BYTES + 1)
    )
    assert (reply.status_code, "10,000,000 bytes" in reply.json["error"]) == (413, True)


@pytest.mark.parametrize(
    ("address", "query"),
    [
        ("rounds", {"verdit": "fault"}),
        ("rounds", {"limit": 1001}),
        ("balances", {"cursor": "WzFd"}),
        ("findings", {"cursor": "1_2"}),
        ("events", {"cursor": -1}),
        ("proofs/inclusion", {"position": 0}),
    ],
)
def test_a_wrong_query_is_refused_by_name(get, address, query):
    reply = get(address, **query)
    assert (reply.status_code, [problem["field"] for problem in reply.json["problems"]]) == (
        422,
        list(query),
    )


def test_readers_page_through_everything_by_cursor(post, get, cutcard):
    post(
        "rounds",
        *(
            round_("TS 8H", box(hand("KH QD", paid=number), player=f"p{number}"), id=str(number))
            for number in range(7)
        ),
    )

    def everything(name):
        page = get(name, limit=3).json
        while True:
            yield from page[name]
            if page["next"] is None or not page[name]:
                return
            page = get(name, limit=3, cursor=page["next"]).json

    assert [listed["round"] for listed in everything("rounds")] == list("6543210")
    assert list(everything("balances")) == cutcard("balances", "--json").lines
    assert list(everything("findings")) == cutcard("findings", "--json").lines
    assert [event["position"] for event in everything("events")] == list(
        range(1, get("checkpoint").json["size"] + 1)
    )
    assert get("round", id="3").json == cutcard("replay", "3", "--json").json


def test_proofs_that_are_fetched_hold(post, get, cutcard, home):
    post("rounds", win("a"))
    old, key = get("checkpoint").json, cutcard("key").out
    assert old == cutcard("checkpoint", "--json").json
    post("rounds", win("b"))
    Path("old").write_text(old["checkpoint"], encoding="utf-8")
    Path("grown").write_bytes(get("proofs/consistency", old_size=old["size"]).data)
    Path("evidence").write_bytes(get("evidence", id="a").data)
    assert cutcard("verify-consistency", "grown", "--checkpoint", "old", "--key", key).status == 0
    assert cutcard("verify-evidence", "evidence", "--key", key).status == 0
    head, proof = get("checkpoint").json, get("proofs/inclusion", position=5).json["proof"]
    leaf = leaf_hash(stored.leaf(*select(home)[4][1:]))
    assert is_included(leaf, 4, head["size"], list(map(b64decode, proof)), b64decode(head["root"]))
    assert get("proofs/inclusion", position=head["size"] + 1).status_code == 404


def test_the_openapi_file_has_every_route_and_its_examples_work(dashboard, get):
    spec = get("openapi.json").json
    routes = {
        rule.rule for rule in dashboard.app.url_map.iter_rules() if rule.rule.startswith("/api/v1/")
    }
    assert spec["paths"].keys() == routes - {"/api/v1/openapi.json"}
    assert '"number"' not in json.dumps(spec["components"])
    for path, methods in spec["paths"].items():
        if body := methods.get("post", {}).get("requestBody"):
            sent = body["content"]["application/json"]["example"]
            reply = dashboard.token("post").client.post(path, json=sent).json
            assert (reply["recorded"], reply["warnings"]) == (1, [])


def test_a_list_that_is_read_in_part_holds_up_nobody(post, get, dashboard):
    post("rounds", *(win(str(number), 19) for number in range(250)))
    viewer = dashboard.user("viewer")
    gc.disable()  # Or it would end the reading by chance.
    try:
        for number in range(3):
            viewer.get("/reports/findings?from=2026-01-01&to=2199-01-01")
            get("findings", limit=1)
            assert post("rounds", win(f"new-{number}")).status_code == 200
    finally:
        gc.enable()


@pytest.mark.sqlite
def test_a_rebuild_heals_a_running_server(post, get, home, cutcard):
    post("rounds", win())
    sql(home, "PRAGMA wal_checkpoint(TRUNCATE)", "views")
    with (home / "views.db").open("r+b") as views:
        views.write(b"damage" * 2000)
    assert "cutcard rebuild" in get("balances").json["error"]
    cutcard("rebuild")
    assert get("balances").json["balances"][0]["balance"] == "10.00"
