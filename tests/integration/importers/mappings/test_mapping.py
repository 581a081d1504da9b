"""A supplier's own sheet is read by a mapping, and a wrong mapping is refused."""

import pytest

from tests.support.rounds import outcome
from tests.support.sample_files import MAPPING, THEIRS
from tests.support.sheets import CLEAN, saved


def test_a_suppliers_layout_needs_no_code(cutcard):
    cutcard("import", saved(CLEAN))
    again = cutcard("import", saved(THEIRS), "--mapping", saved(MAPPING), "--json").json
    assert (again["duplicates"], again["rejected"]) == (2, 0)


@pytest.mark.parametrize("amount", ["12,5", "12.00", "€12"])
def test_major_units_do_not_pass_for_minor_ones(cutcard, amount):
    checked = cutcard("check", saved(THEIRS.replace("1200", amount)), "--mapping", saved(MAPPING))
    assert f"line 5: Result (paid): '{amount}' is not a whole number of minor units" in checked.err


def test_a_net_result_for_the_whole_box_gets_all_its_stakes_back(cutcard):
    rows = "round,dealer,player,bet,cards,stake,net\nr,9 9,p,10,8 X,10,-10\nr,9 9,p,10,8 9,10,\n"
    mapping = 'payout = "net"\ncolumns.box_paid = "net"\nconstants = {box = 1, currency = "EUR"}'
    checked = cutcard(
        "check", saved(rows), "--mapping", saved(mapping), "--ruleset=five-box", "--json"
    )
    assert outcome(checked.json) == ("verified", {})


def test_a_wallets_layout_with_signed_amounts(cutcard):
    rows = "Id,time,player,Kind,amount,round\n" + "".join(
        f"{number},2026-03-01,p,{kind},{amount},r\n"
        for number, (kind, amount) in enumerate(
            [("DEBIT", -1000), ("Credit", 2500), ("DEBIT", 1000)]
        )
    )
    mapping = """minor_units = true\nsigned = true\nconstants.currency = "EUR"
    columns = {transaction = "Id", type = "Kind"}\nvalues.type = {debit = "bet", credit = "win"}"""
    assert "a bet is below zero" in cutcard("import", saved(rows), "--mapping", saved(mapping)).err
    assert cutcard("reconcile", "--json").json["unmatched"] == "15.00"


def test_a_row_is_skipped_however_its_accents_are_composed(cutcard):
    rows = "transaction,time,player,type,amount,currency,round,Status\n"
    rows += "1,2026-03-01,p,bet,10,EUR,r,e\N{COMBINING ACUTE ACCENT}chec\n"
    rows += "2,2026-03-01,p,bet,10,EUR,r,ok\n"
    mapping = saved('skip.status = "échec"')
    counts = cutcard("import", saved(rows), "--mapping", mapping, "--json").json
    assert (counts["skipped"], counts["recorded"]) == (1, 1)


def test_a_wallets_layout_with_debits_credits_and_failed_rows(cutcard):
    rows = "transaction,time,player,type,Debit,Credit,currency,round,Status\n" + "".join(
        f"{number},2026-03-01,p,{row}\n"
        for number, row in enumerate(
            ["bet,10,0.00,EUR,r,ok", "bet,10,,EUR,r,FAILED", "win,-,25,EUR,r,", "win,1,2,EUR,x,"]
        )
    )
    mapping = saved('columns.amount = ["Debit", "Credit"]\nskip.status = "failed"')
    counts = cutcard("import", saved(rows), "--mapping", mapping, "--json").json
    assert (counts["skipped"], counts["rejected"]) == (1, 1)
    assert cutcard("reconcile", "--json").json["unmatched"] == "15.00"
    unmarked = saved(rows.replace("Status", "State"))
    assert "`skip` needs status" in cutcard("import", unmarked, "--mapping", mapping).err


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ("", "the mapping is empty"),
        ("minor_unit = true", "minor_unit is not part of a mapping (did you mean minor_units?)"),
        ('payout = "gross"', "payout must be one of with-stake, net"),
        ('[columns]\n"Game No" = "round"', "is not one of Cutcard's columns, which go on the left"),
        ("columns = 3", "columns must be a table"),
        ("columns.round = {}", "columns.round must be text"),
        ('values.actions = "hit"', "values.actions must be a table"),
        ('values.actions = {s = "stand", S = "split"}', "differ only in case"),
        ("values.actions = {H = []}", "values.actions.H must be text"),
        ("currencies.DOGE = 99", "currencies.DOGE must be a whole number"),
        ("skip.Status = {}", "skip.Status must be text"),
        ('columns.box = "a"\nconstants.box = 1', "box is given both"),
        ('skip.table = "t1"', "`skip` is for wallet statements"),
        ("[columns", "not valid TOML"),
        ('columns.shoe = "Shoe No"', "Missing: Shoe No (shoe)"),
    ],
)
def test_a_mapping_that_is_wrong_is_refused_by_name(cutcard, mapping, cause):
    refused = cutcard("check", saved(CLEAN), "--mapping", saved(mapping))
    assert (refused.status, refused.out) == (2, "")
    assert cause in refused.err


def test_a_mapping_is_not_passed_over_on_json(cutcard):
    refused = cutcard("check", saved('{"round": "r"}'), "--mapping", saved("minor_units = true"))
    assert "--mapping is for sheets" in refused.err
