"""Run a command as a user would, start-up included, and print figures as a table."""

import json
import math
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import quantiles
from tempfile import TemporaryFile
from typing import NamedTuple
from urllib.request import HTTPCookieProcessor, OpenerDirector, ProxyHandler, build_opener

CUTCARD = Path(sys.executable).with_name("cutcard")


def sizes(*usual: int) -> list[int]:
    return [int(size) for size in sys.argv[1:]] or list(usual)


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int  # Of the largest process, if it started others.
    first_share: float  # The first process's part of all the processor time. Only on Linux.

    def __str__(self) -> str:
        return f"{self.seconds:,.1f} s, {self.peak_bytes / 1e6:.0f} MB"


def cost_of(command: Sequence[object], output: Path, status: int = 0) -> Cost:
    started = time.perf_counter()
    with output.open("wb") as file:
        process = subprocess.Popen(list(map(str, command)), stdout=file)
        first_share = _first_share(process.pid) if sys.platform == "linux" else math.nan
        _, ended, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(ended)
    if process.returncode != status:
        sys.exit(f"{command} exited with {process.returncode}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - started, peak_bytes, first_share)


def _first_share(pid: int) -> float:
    """Wait for a process to end, and compare its own processor time with its children's."""
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system, childrens_user, childrens_system = map(int, fields[11:15])
    return (user + system) / max(user + system + childrens_user + childrens_system, 1)


def measure(home: Path, *arguments: object, output: Path, status: int = 0) -> str:
    """Wall time and peak memory."""
    return str(cost_of([CUTCARD, "--home", home, *arguments], output, status))


@contextmanager
def signed_in(home: Path, user: str) -> Iterator[tuple[str, OpenerDirector]]:
    """The address of a `cutcard serve`, and a client with the user's cookie."""
    command = [CUTCARD, "--home", home]
    browser = build_opener(ProxyHandler({}), HTTPCookieProcessor())
    serve = [*command, "serve", "--port", "0"]
    # Logging each request is part of what is timed, so the log goes to a file and not nowhere.
    with (
        TemporaryFile("a+") as log,
        subprocess.Popen(serve, stdout=subprocess.PIPE, stderr=log) as server,
    ):
        try:
            url = re.search(r"http://[\d.:]+", server.stdout.readline().decode())[0]
            link = subprocess.check_output([*command, "user", "link", user, "--url", url, "--json"])
            browser.open(json.loads(link)["link"]).read()
            yield url, browser
        finally:
            server.terminate()
            server.wait()
            log.seek(0)
            sys.stderr.writelines(line for line in log if '"level": "info"' not in line)


def download(client: OpenerDirector, url: str) -> str:
    """The wall time and the size of a zip."""
    started = time.perf_counter()
    with client.open(url) as response:
        if response.headers.get_content_type() != "application/zip":
            sys.exit(f"{url} was not served")
        size = len(response.read())
    return f"{time.perf_counter() - started:.1f} s, a file of {size / 1e3:,.0f} kB"


def median_and_95th(seconds: Sequence[float]) -> dict[str, str]:
    cuts = quantiles(seconds, n=20, method="inclusive")
    return {"Median": f"{1000 * cuts[9]:.0f} ms", "95th percentile": f"{1000 * cuts[18]:.0f} ms"}


def print_rows(rows: Mapping[str, Mapping[str, str]]) -> None:
    columns = next(iter(rows.values()))
    print_table({column: {name: row[column] for name, row in rows.items()} for column in columns})


def print_table(columns: Mapping[str, Mapping[str, str]]) -> None:
    rows = [[name, *(x[name] for x in columns.values())] for name in next(iter(columns.values()))]
    for row in ["", *columns], ["---"] * (len(columns) + 1), *rows:
        print(f"| {' | '.join(row)} |")
