"""Time filings, restatements and the auditor's pack on a year of nine tables.

Each month is imported, and its six reports are filed. Then one more round of January comes.

Usage: python bench/filings.py [ROUNDS ...]
"""

import json
import time
from calendar import monthrange
from datetime import date
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

from feeds import START, write_files
from measuring import measure, print_table, sizes

from service.core.free_text import new_id
from service.core.home import open_home
from service.core.periods import Days
from service.filings.comparing import ROWS_FOR_A_PAGE, compare_filings
from service.filings.records import as_filed, mark_filed
from service.reports.definition import ReportRequest
from service.reports.generate import snapshot_of
from service.reports.kinds import KINDS

OPTIONS = "--ruleset=five-box", "--currency=EUR"
DECEMBER = "--from=2025-12-01", "--to=2025-12-31", "--timezone=Europe/Malta"


def file_month(home_path: Path, month: int) -> str:
    """File every report, and return the id of the first."""
    days = Days(date(2025, month, 1), date(2025, month, monthrange(2025, month)[1]), START.tzinfo)
    with open_home(home_path) as home, snapshot_of(home) as snapshot:
        filed = [as_filed(snapshot, ReportRequest(kind, days), "bench") for kind in KINDS]
        first, *_ = [mark_filed(home, new_id("F"), each) for each in filed]
    return first.id


def figures(rounds: int) -> dict[str, str]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        home_path, part, checkpoint = folder / "home", folder / "part", folder / "checkpoint"

        def run(*words: object, status: int = 0) -> str:
            return measure(home_path, *words, output=folder / "output", status=status)

        write_files(folder, rounds, has_losses=False)
        ids = []
        with (folder / "rounds").open() as year:
            for month, lines in groupby(year, lambda line: int(json.loads(line)["time"][5:7])):
                part.write_text("".join(lines))
                run("import", part, *OPTIONS)
                ids.append(file_month(home_path, month))
            year.seek(0)
            part.write_text(year.readline().replace("r-0", "late"))
        run("import", part, *OPTIONS)
        run("checkpoint", "--output", checkpoint)
        with open_home(home_path) as home, home.views.current() as connection:
            for _ in range(2):  # A server has compiled its queries before.
                started = time.perf_counter()
                compare_filings(home, connection, most_rows=ROWS_FOR_A_PAGE)
        at = *DECEMBER, "--at", checkpoint
        return {
            "The overview's comparison": f"{1000 * (time.perf_counter() - started):,.0f} ms",
            "`filings`": run("filings", status=1),
            "`report`": run("report", "revenue", *DECEMBER),
            "`report --at`": run("report", "revenue", *at),
            "`filings restate`, of January": run("filings", "restate", ids[0], status=1),
            "`pack`": run("pack", *at, "--seed=1", "--output", folder / "pack.zip"),
            "`verify-evidence`, of the pack": run(
                "verify-evidence", folder / "pack.zip", "--key", home_path / "verifier.key"
            ),
        }


if __name__ == "__main__":
    print_table({f"{rounds:,} rounds": figures(rounds) for rounds in sizes(20_000, 200_000)})
