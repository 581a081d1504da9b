"""What holds for every built-in supplier, and what it takes to add one."""

import json
from pathlib import Path

import pytest

from importers.rulesets.loading import game
from importers.supplier import Supplier, all_suppliers
from tests.support.rounds import win
from tests.support.sheets import saved
from tests.support.supplier_files import (
    as_file,
    liqd_bet,
    liqd_capture,
    stake_bet,
    stake_bet_where,
)


def test_options_go_before_a_suppliers_defaults(cutcard):
    natural = stake_bet_where(lambda state: "blackjack" in state["player"][0]["actions"])
    ruleset = saved('extends = "stake"\nblackjack_pays = "2:1"')
    found = cutcard("check", as_file([natural]), "--source=s", "--ruleset", ruleset, "--json").json
    assert (found["source"], found["verdict"]) == ("s", "fault")


@pytest.mark.parametrize(
    ("content", "good", "bad"),
    [
        ([stake_bet(1), stake_bet(2)], '"nonce": 2,', '"nonce": -2,'),
        (liqd_capture([liqd_bet(1), liqd_bet(2)]), '"nonce": 2,', '"nonce": -2,'),
    ],
)
def test_a_suppliers_rejects_are_mended_and_sent_again(cutcard, content, good, bad):
    broken = saved(json.dumps(content, indent=1).replace(good, bad))
    assert cutcard("import", broken, "--rejects", "rejects", "--json").json["rejected"] == 1
    mended = saved(Path("rejects").read_text().replace(bad, good))
    assert cutcard("import", mended, "--json").json["recorded"] == 1
    assert cutcard("import", as_file(content), "--json").json["duplicates"] == 2


def test_a_users_own_ruleset_may_have_a_suppliers_name(cutcard):
    ruleset = saved('extends = "five-box"', "stake.toml")
    cutcard("import", as_file([win()]), "--ruleset", ruleset)
    cutcard("export", "--output", "out")
    again = cutcard("import", "out", "--json")
    assert (again.json["duplicates"], "under other rules" in again.err) == (1, False)


@pytest.mark.parametrize("name", all_suppliers())
def test_every_supplier_ships_a_ruleset_of_its_own_name(name):
    assert game(name).name == name


class Acme(Supplier):
    name = "acme"
    title = "Acme's export"

    def recognises(self, file):
        return any("acme" in row for row in file.first_rows)

    def read(self, file, reader):
        return reader.read(file.pieces(), lambda row: win(row["round"], source=self.name))


def test_a_suppliers_rows_may_have_a_key_that_round_history_has_too(cutcard, monkeypatch):
    monkeypatch.setitem(all_suppliers(), Acme.name, Acme())
    theirs = cutcard("check", as_file([{"acme": 1, "round": "r"}]), "--json").json
    assert (theirs["source"], theirs["verdict"]) == ("acme", "verified")
    assert cutcard("check", as_file([win(acme=1)]), "--json").json["source"] == "default"
