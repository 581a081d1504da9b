"""How long each page takes, served by `cutcard serve` from a year of play.

Usage: python bench/pages.py [ROUNDS [FOLDER]]

A FOLDER keeps the home, which takes long to fill, for the next run.
"""

import sys
import time
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import year
from measuring import download, measure, median_and_95th, print_rows, signed_in

from projections.adjustments import queries as adjustment_queries
from projections.disputes import queries as dispute_queries
from projections.findings import incidents
from projections.imports import queries as import_queries
from projections.queries.search import Filters, list_rounds
from service.auth import users
from service.casework import adjustments as adjusting
from service.casework import disputes as cases
from service.core.free_text import new_id
from service.core.home import Home, open_home

REQUESTS = 60
DISPUTES = 500
REGULARS_PAGE = f"/player?id={year.REGULAR}"
ZONES = ("UTC", "Europe/Malta", "Asia/Kolkata", "America/New_York")


def import_a_year(rounds: int, folder: Path) -> None:
    files = folder / "history.jsonl", folder / "statement.csv"
    year.write(rounds, *files)
    measure(folder / "home", "import", *files, "--json", output=folder / "out", status=1)


def add_casework(home: Home) -> None:
    """Disputes, and an adjustment of the largest incident."""
    for name in "first", "second":
        users.add_user(home, name, "admin", "bench")
    with home.views.current() as connection:
        faults = list_rounds(connection, Filters(verdict="fault"), DISPUTES)
        largest = incidents.incident_ids(connection, only_open=True)[0]
    for x in faults:
        cases.open_dispute(
            home, new_id("D"), x.players[0], "I won.", [x.round], x.played_at, "first"
        )
    adjusting.propose(home, id_ := new_id("A"), adjusting.Proposal(largest), "Short.", "first")
    adjusting.approve(home, id_, "second")
    home.views.catch_up()


def addresses(home: Home, rounds: int) -> dict[str, Callable[[], str]]:
    """Each call gives another address of the same kind."""
    random = Random(1)
    pick = random.choice
    with home.views.current() as connection:
        incident_ids = incidents.incident_ids(connection, only_open=False)
        dispute_ids = [x.id for x in dispute_queries.latest(connection)]
        adjustment = adjustment_queries.latest_adjustments(connection, 1)[0].id
        import_ids = [x.id for x in import_queries.list_imports(connection)]
        listed = list_rounds(connection, Filters(table="t1"), 2000)
    players = sorted({player for x in listed for player in x.players})

    def round_() -> str:
        return f"r-{random.randrange(rounds)}"

    def days(length: int) -> str:
        first = year.START + timedelta(random.randrange(366 - length))
        return f"from={first:%F}&to={first + timedelta(length - 1):%F}&zone={pick(ZONES)}"

    def filters() -> str:
        tables = f"table=t{random.randrange(year.TABLES)}"
        choices = [tables, days(1), days(30), "verdict=fault", "verdict=verified", "source=south"]
        choices += ["kind=dealer", "kind=payout", "min_stake=150", "status=open", "owed=underpaid"]
        return "&".join(random.sample(choices, 2))

    nothing = "table=t1&source=south", "ruleset=chips", "min_stake=12.34&max_stake=12.34"
    nothing += "min_stake=5000", "unchecked=ranks"
    reports = {
        f"Report `{kind}`, {period}": lambda kind=kind, n=length: f"/reports/{kind}?{days(n)}"
        for kind in ("revenue", "balances", "findings", "unsettled", "disputes")
        for period, length in (("a month", 30), ("the year", 365))
    }
    return {
        "Overview": lambda: "/",
        "Rounds": lambda: "/rounds",
        "Rounds, by id": lambda: f"/rounds?q={round_()}",
        "Rounds, by player": lambda: f"/rounds?q={pick(players)}",
        "Rounds, two filters": lambda: f"/rounds?{filters()}",
        "Rounds, the regular and two filters": lambda: f"/rounds?q={year.REGULAR}&{filters()}",
        "Rounds, filters that match nothing": lambda: f"/rounds?{pick(nothing)}",
        "Replay": lambda: f"/round?id={round_()}",
        "Raw events": lambda: f"/round/events?id={round_()}",
        "Player": lambda: f"/player?id={pick(players)}",
        "Player, the regular": lambda: f"/player?id={year.REGULAR}&{days(pick((1, 7, 30, 365)))}",
        "Incidents": lambda: "/incidents?show=all",
        "An incident": lambda: f"/incidents/{pick(incident_ids)}",
        "Fairness": lambda: f"/fairness{pick(('', f'?{days(30)}', '?each=month'))}",
        "Fairness of a table": lambda: f"/fairness/{random.randint(1, year.TABLES)}?each=month",
        "Disputes": lambda: "/disputes",
        "A dispute, and its answer": lambda: (
            f"/disputes/{pick(dispute_ids)}{pick(('', '/answer'))}"
        ),
        "Adjustments": lambda: "/adjustments",
        "An adjustment": lambda: f"/adjustments/{adjustment}",
        **reports,
        "Import, and an import": lambda: f"/imports{pick(('', f'/{pick(import_ids)}'))}",
        "Activity": lambda: "/activity",
    }


def time_pages(path: Path, pages: dict[str, Callable[[], str]]) -> None:
    rows = {}
    with signed_in(path, "first") as (url, browser):
        for name, address in pages.items():
            taken = []
            for _ in range(REQUESTS):
                asked, started = url + address(), time.perf_counter()
                with browser.open(asked) as response:
                    if b"Sign out" not in response.read():
                        sys.exit(f"{asked} was not served")
                taken.append(time.perf_counter() - started)
            rows[name] = median_and_95th(taken)
        print_rows(rows)
        for name, address in ("A player's", pages["Player"]()), ("The regular's", REGULARS_PAGE):
            print(f"\n{name} data: {download(browser, url + address.replace('?', '.zip?'))}")


def main() -> None:
    rounds = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
    with TemporaryDirectory() as scratch:
        folder = Path(sys.argv[2] if sys.argv[2:] else scratch)
        if not (folder / "home").exists():
            folder.mkdir(exist_ok=True)
            import_a_year(rounds, folder)
        with open_home(folder / "home") as home:
            if not users.users(home):
                add_casework(home)
            pages = addresses(home, rounds)
        time_pages(folder / "home", pages)


if __name__ == "__main__":
    main()
