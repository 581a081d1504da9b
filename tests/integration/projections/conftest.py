import json
from shutil import copytree

import pytest

from tests.support.dashboard import close_alarm, work_on
from tests.support.feeds import MARCH_1, sheet, total_line, totals, with_balances
from tests.support.homes import SERVER
from tests.support.rounds import hand, round_, win
from tests.support.sheets import saved, statement
from tests.support.supplier_files import STAKE_SEED, stake_bet


@pytest.fixture
def filled(cutcard, history, home, tmp_path_factory):
    """On SQLite the home is filled once, and each later test gets a copy of it."""
    original = tmp_path_factory.getbasetemp() / "filled-home"
    if original.exists():
        return copytree(original, home)
    fill(cutcard, history, home)
    if not SERVER:
        copytree(home, original)
    return home


def fill(cutcard, history, home):
    """Both books, with a fault, a conflict, a late reveal, and a shoe that arrives in pieces."""
    cutcard("simulate", "--rounds", 20, "--seed", 1, "--keep-shoe")
    opened = round_("TS", hand("KH QD", "", None), id="late", shoe="s", status="open")
    cutcard("import", history(opened, *(win(str(n), shoe="s") for n in range(6))))
    cutcard(
        "import",
        history(win("late", shoe="s"), win("short", paid=19, tags={"a": "b"}), win("0", paid=0)),
    )
    cutcard("import", statement("d deposit 5 -", "1 bet 10 0", "2 win ? 0", "3 bet 1 nowhere"))
    cutcard("import", statement("4 bonus 5 -"))
    cutcard(
        "retract", *cutcard("import", history(win("x")), "--json").json["imports"], "--reason=x"
    )
    cutcard("import", history(win("e" * 24, partial=True)))  # As a live supplier sends it.
    cutcard("retire", "t1")
    repeated = [stake_bet(1), stake_bet(1) | {"iid": "house:again"}]
    cutcard("import", saved(json.dumps(repeated)))
    cutcard("import", "--seeds", saved(STAKE_SEED))
    cutcard("import", with_balances("b1 deposit 5 0 5", "b2 deposit 5 1 11"), "--source=fed")
    cutcard(
        "import", sheet(1, total_line(10, 20)), totals(f"{MARCH_1},EUR,1,10,20"), "--source=fed"
    )
    cutcard("feeds", "accept", "fed", "balance", "--reason=x")
    work_on(home, "short", "0")
    close_alarm(home)
    cutcard("test-account", "add", "tester", "--reason=x")
    cutcard("balances")
