"""`cutcard watch`: what it takes, where it puts it, and what it does when things go wrong."""

import errno
import json
import os
import shutil
import signal
import sqlite3
from itertools import count
from pathlib import Path
from unittest.mock import ANY

import pytest

from domain.errors import UnavailableError
from domain.streams import coverage_stream
from journal.journal import Journal
from service.core.home import open_home
from service.imports import corrections, importer
from service.inbox import claims, importing, scanning, watcher
from service.inbox.watcher import Watcher
from tests.support.rounds import box, hand, round_, win
from tests.support.sheets import CLEAN, STATEMENT, at

ACME = Path("inbox/acme")


class Killed(BaseException):
    """Nothing handles this, so it leaves the folders and the journal as a kill would."""


class Clock:
    """Time passes only while the watcher sleeps. `events` are what happens at each second."""

    def __init__(self):
        self.seconds, self.events = 0, {}

    def monotonic(self):
        return self.seconds

    def sleep(self, seconds):
        self.seconds += seconds
        self.events.pop(self.seconds, lambda: None)()


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    ACME.mkdir(parents=True)
    monkeypatch.setattr(watcher, "time", clock := Clock())
    return clock


@pytest.fixture
def once(cutcard):
    return lambda: cutcard("watch", "inbox", "--once", "--json")


@pytest.fixture
def before_append(monkeypatch):
    """Call a function before the journal's nth append from now."""
    append = Journal.append

    def arrange(nth, action):
        numbers = count(1)

        def appending(*arguments):
            if next(numbers) == nth:
                action()
            append(*arguments)

        monkeypatch.setattr(Journal, "append", appending)

    return arrange


def raising(error):
    def fail(*_, **__):
        raise error

    return fail


def drop(name, *lines, folder=ACME):
    """Add rounds or lines of text to a file."""
    with (folder / name).open("a", encoding="utf-8") as file:
        file.writelines(f"{x if isinstance(x, str) else json.dumps(x)}\n" for x in lines)
    return folder / name


def states(result):
    return [(line["file"], line["state"], line["recorded"]) for line in result.lines]


def only(pattern):
    (path,) = ACME.glob(pattern)
    return path


def watching(home, clock, seconds):
    """What a long-running watcher yields in that time."""
    with Watcher(home, Path("inbox"), "me", 5, 1) as running:
        outcomes = running.until(lambda: clock.seconds >= seconds)
        return [(outcome.path.name, outcome.state) for outcome in outcomes]


def test_a_file_is_read_with_its_sources_options_as_they_are_then(cutcard, once):
    bare = {key: value for key, value in win().items() if key != "currency"}
    cutcard("source", "add", "acme", "--currency", "SEK")
    sent = drop("a.jsonl", bare).read_bytes()
    result = once()
    assert (result.status, result.err, states(result)) == (0, "", [("a.jsonl", "done", 1)])
    assert Path(result.json["path"]).read_bytes() == only("done/*/a.jsonl").read_bytes() == sent
    (listed,) = cutcard("imports", "--json").lines
    assert (listed["file"], [listed["id"]]) == ("a.jsonl", result.json["imports"])
    assert listed["id"] in only("done/*/*.report.txt").read_text()
    assert (once().status, once().out) == (0, "")
    cutcard("source", "add", "acme", "--currency", "NOK")
    drop("a.jsonl", bare | {"round": "s"})
    once()
    found = [(x["source"], x["currency"]) for x in cutcard("export").lines]
    assert found == [("acme", "SEK"), ("acme", "NOK")]
    assert len({path.read_bytes() for path in ACME.glob("done/*/a.jsonl")}) == 2


def test_a_folder_that_is_no_saved_source_is_imported_with_a_warning(cutcard):
    drop("a.jsonl", win(paid=17))
    result = cutcard("watch", "inbox", "--once")
    assert result.status == 1
    assert "no source 'acme' is saved" in result.err
    assert "acme/a.jsonl: done (recorded: 1," in result.out
    assert "3.00" in result.out


def test_the_status_is_that_of_all_the_files_together(once):
    rows = f"b,{at(0)},p,bet,10,EUR,r", f"w,{at(0)},p,win,20,EUR,r"
    drop("1-wallet.csv", STATEMENT, *rows)  # By itself, it pays for a round that nobody knows.
    drop("2-rounds.jsonl", win(time=at(0)))
    result = once()
    assert (result.status, [line["recorded"] for line in result.lines]) == (0, [2, 1])


def test_files_are_taken_oldest_first_after_one_wait_for_them_all(cutcard, once, clock):
    for name, paid, modified in ("a", 17, 2**33), ("b", 20, 0), ("c", 18, 10):
        os.utime(drop(name, win(paid=paid)), (modified, modified))
    assert [line["file"] for line in once().lines] == ["b", "c", "a"]
    assert clock.seconds == 5
    assert cutcard("export").json["boxes"][0]["hands"][0]["paid"] == "20.00"


def test_a_growing_file_is_awaited_though_its_time_is_set_back(once, clock):
    def grow(name):
        os.utime(drop("a", win(name)), (0, 0))

    grow("1")
    clock.events = {4: lambda: grow("2"), 8: lambda: grow("3"), 9: lambda: drop("late", win())}
    assert (states(once()), clock.seconds) == ([("a", "done", 3)], 13)
    assert (ACME / "late").exists()


def test_a_file_that_never_settles_is_left_and_holds_up_no_other(once, clock):
    drop("a", win()), drop("b", win())
    clock.events = dict.fromkeys(range(1000), lambda: drop("a", win()))
    result = once()
    assert (result.status, states(result)) == (2, [("b", "done", 1), ("a", "left", 0)])
    assert "kept changing" in result.err
    assert clock.seconds == 5 + 5 + watcher.PATIENCE_SECONDS + 1


def test_what_is_not_a_sources_ordinary_file_is_left_and_reported_once(once, home, clock):
    ignored = [drop(name, win()) for name in (".hidden", "a.jsonl.part", "B.PART")]
    secret = drop("secret", win(), folder=Path())
    (ACME / "link").symlink_to(secret.resolve())
    os.mkfifo(ACME / "pipe")
    folders = [ACME / "2026", Path("inbox", "x" * 250), Path(os.fsdecode(b"inbox/\xff"))]
    for folder in *folders, Path("inbox/other"):
        folder.mkdir()
        ignored.append(drop("a", win(), folder=folder))
    Path("inbox/other/done").symlink_to(Path.cwd())
    ignored.append(drop("loose", win(), folder=Path("inbox")))
    left = sorted(["link", "pipe", "loose", "other", *(folder.name for folder in folders)])
    result = once()
    assert (result.status, sorted(states(result))) == (2, [(name, "left", 0) for name in left])
    assert sorted(watching(home, clock, 20)) == [(name, "left") for name in left]
    assert all(path.exists() for path in ignored)


@pytest.mark.parametrize("name", [os.fsdecode(b"\xff\n.csv"), "\U0001f0a1" * 63, "x" * 255])
def test_any_name_is_kept(cutcard, name):
    drop(name, win(), "{broken")
    assert cutcard("watch", "inbox", "--once").status == 2
    kept = [path.name for path in only("failed/*").glob("[!.]*")]
    assert (len(kept), name in kept) == (3, True)


@pytest.mark.parametrize(("content", "reason"), [(b"", "a is empty."), (b"%PDF", "a is a PDF.")])
def test_an_unreadable_file_fails_with_its_reason_and_leaves_a_trace(
    cutcard, once, content, reason
):
    (ACME / "a").write_bytes(content)
    result = once()
    assert (result.status, states(result)) == (2, [("a", "failed", 0)])
    assert f"Failed: {reason}" in only("failed/*/*.report.txt").read_text()
    assert only("failed/*/a").read_bytes() == content
    checks = {line["check"]: line["state"] for line in cutcard("feeds", "--json").lines}
    assert checks["rejected"] == "open"


@pytest.mark.parametrize(
    ("text", "ending"),
    [(CLEAN, "csv"), (f"{json.dumps(win('s'))}\n{json.dumps(win()).replace('KH', 'AC')}", "jsonl")],
)
def test_mended_rejects_can_be_moved_back(cutcard, once, text, ending):
    drop("march", text.replace("AC", "ZZ"))
    result = once()
    assert (result.status, states(result)) == (2, [("march", "failed", 1)])
    assert "ZZ" in only("failed/*/*.report.txt").read_text()
    rejects = only(f"failed/*/march.*.rejects.{ending}")
    rejects.write_text(rejects.read_text("utf-8").replace("ZZ", "AC"), "utf-8")
    rejects.rename(ACME / rejects.name)
    assert states(once()) == [(rejects.name, "done", 1)]
    assert len(cutcard("export").lines) == 2
    assert cutcard("feeds").status == 0


def test_a_file_that_is_replaced_while_it_is_imported_is_imported_too(cutcard, once, before_append):
    drop("a", win("1"))
    before_append(1, lambda: drop("a.part", win("2")).rename(ACME / "a"))
    assert states(once()) == states(once()) == [("a", "done", 1)]
    assert [x["round"] for x in cutcard("export").lines] == ["1", "2"]


def test_a_file_that_grows_while_it_is_imported_is_taken_again(once, before_append):
    with drop("a", win("1")).open("a") as writer:
        before_append(1, lambda: print(json.dumps(win("2")), file=writer, flush=True))
        result = once()
    assert (states(result), result.json["duplicates"]) == ([("a", "done", 1)], 1)


def test_nothing_is_recorded_from_a_copy_that_was_made_while_the_file_grew(once, monkeypatch):
    open_reading, growth = importing.open_reading, [json.dumps(win("2"))]

    def growing(path, *arguments):
        drop(path.name, *growth, folder=path.parent)
        growth.clear()
        return open_reading(path, *arguments)

    drop("a", win("1"))
    monkeypatch.setattr(importing, "open_reading", growing)
    assert states(once()) == [("a", "done", 2)]


def test_a_file_in_done_is_taken_again_if_its_writer_had_only_paused(once, monkeypatch):
    with drop("a", win("1")).open("a") as writer:
        once()
        print(json.dumps(win("2")), file=writer, flush=True)
        result = once()
        assert (states(result), result.json["duplicates"]) == ([("a", "done", 1)], 1)
    monkeypatch.setattr(claims, "RECENT_SECONDS", -1)
    assert once().out == ""
    assert list(ACME.glob("importing/.recent/*")) == []
    assert only("done/*/a").read_text().count("\n") == 2


def test_the_report_of_a_file_that_was_taken_too_soon_names_the_import_of_its_start(cutcard, once):
    with drop("a", win("1")).open("a") as writer:
        first = once().json["imports"]
        drop("a", win("3")), once()  # Another file of the same name.
        print(json.dumps(win("2")), file=writer, flush=True)
    result = once()
    assert result.json["imports"][:-1] == first
    assert f"changed after it was taken as import {first[0]}" in result.err


@pytest.mark.parametrize("cut", [0, -9])
def test_a_file_in_failed_is_taken_again_if_its_writer_had_only_paused(cutcard, once, cut):
    text = f"{json.dumps(win('1'))}\n{json.dumps(win('2'))}\n"
    with drop("a").open("w") as writer:
        print(text[:cut], end="", file=writer, flush=True)
        assert (once().json["state"], once().out) == ("failed", "")
        writer.write(text[cut:])
    assert (once().json["state"], len(cutcard("export").lines)) == ("done", 2)
    assert cutcard("feeds").status == 0


def test_a_file_that_is_corrected_in_failed_waits_until_it_is_moved_back_with_its_report(once):
    drop("a", "{broken"), once()
    folder = only("failed/*")
    (folder / "a").write_text(json.dumps(win()))
    assert once().out == ""
    for path in folder / "a", only("failed/*/*.report.txt"):
        path.rename(ACME / path.name)
    assert states(once()) == [("a", "done", 1)]


@pytest.mark.parametrize("name", [".~lock.a#", "Copy of a"])
def test_looking_at_a_file_in_done_does_not_have_it_taken_again(once, name):
    drop("a", win()), once()
    (only("done/*") / name).write_text("left by an editor")
    assert once().out == ""


def test_the_activity_tells_the_watcher_from_its_account(once, dashboard):
    drop("a", win()), once()
    rows = dashboard.user("admin").get("/activity").follow("Download as CSV").rows
    assert [row["by"][:6] for row in rows if "import" in row["action"]] == ["inbox:"]


@pytest.mark.parametrize(
    "error",
    [
        UnavailableError("The database is down."),
        sqlite3.OperationalError("database is locked"),
        OSError(errno.ENOSPC, "No space left on device"),
    ],
)
def test_a_failure_of_the_home_never_fails_a_file_or_changes_the_order(once, before_append, error):
    drop("a", win("1")), drop("b", win("2"))
    for _ in range(importing.MAX_ATTEMPTS + 1):
        before_append(1, raising(error))
        result = once()
        assert (result.status, states(result)) == (2, [("a", "left", 0), ("b", "left", 0)])
    assert str(error.args[-1]) in result.lines[0]["reason"]
    assert states(once()) == [("a", "done", 1), ("b", "done", 1)]


def test_a_running_watcher_outlasts_a_failure_of_the_home(home, clock, before_append):
    drop("a", win())
    before_append(1, raising(UnavailableError("The database is down.")))
    assert watching(home, clock, 30) == [("a", "left"), ("a", "done")]


@pytest.mark.sqlite
def test_a_running_watcher_makes_no_new_home_in_place_of_one_that_has_gone(home, clock):
    drop("a", win("1"))
    clock.events = {10: lambda: home.rename("unmounted"), 11: lambda: drop("b", win("2"))}
    assert watching(home, clock, 20) == [("a", "done"), ("b", "left")]
    assert ((ACME / "b").exists(), home.exists()) == (True, False)


def test_a_file_that_cannot_be_moved_is_not_imported(cutcard, once, monkeypatch):
    drop("a", win())
    monkeypatch.setattr(Path, "rename", raising(PermissionError(errno.EACCES, "Permission denied")))
    result = once()
    assert (result.status, result.json["reason"]) == (2, "Permission denied.")
    assert cutcard("export").lines == []


@pytest.mark.parametrize("error", [Killed(), MemoryError()])
def test_a_file_that_always_crashes_the_watcher_is_given_up(once, monkeypatch, tmp_path, error):
    open_reading = importing.open_reading
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(
        importing,
        "open_reading",
        lambda path, *more: (raising(error) if path.name == "a" else open_reading)(path, *more),
    )
    drop("a", win("1")), drop("b", win("2"))
    for _ in range(importing.MAX_ATTEMPTS):
        try:
            assert "failed unexpectedly (MemoryError)" in once().err
        except Killed:
            assert only("importing/*/a")
    result = once()
    assert states(result) == [("a", "failed", 0), ("b", "done", 1)]
    assert "killed 5 times" in result.lines[0]["reason"]


def test_a_file_that_gets_further_each_time_is_never_given_up(once, before_append, monkeypatch):
    monkeypatch.setattr(importer, "ITEMS_PER_BATCH", 1)
    monkeypatch.setattr(importing, "MAX_ATTEMPTS", 1)
    drop("a", *map(win, "123"))
    for _ in range(2):
        before_append(2, raising(Killed()))
        with pytest.raises(Killed):
            once()
    result = once()
    assert (states(result), len(result.json["imports"])) == ([("a", "done", 1)], 3)


def part(player, cards="KH QD", paid=20):
    played = box(hand(cards, paid=paid), number=int(player), player=player)
    return round_("TS 8H", played, id="live", partial=True, time=at(0))


OPEN = round_("TS", hand("KH QD", None, None), id="o", status="open", time=at(0))
ROUNDS = [win(time=at(0)), OPEN, win(paid=17, time=at(0)), win("o", time=at(0))]
PARTS = [part("1"), part("2"), win(time=at(0)), part("1", paid=17), win("s", time=at(0))]
ROWS = [f"b,{at(0)},p,bet,10,EUR,r", f"b,{at(0)},p,bet,11,EUR,r", f"w,{at(1)},p,win,x,EUR,r"]


@pytest.mark.parametrize(
    "lines", [ROUNDS, PARTS, [STATEMENT, *ROWS, f"d,{at(2)},p,deposit,5,EUR,"]]
)
def test_a_kill_at_any_commit_changes_no_figure_and_all_can_be_retracted(
    cutcard, before_append, monkeypatch, lines
):
    def run(home, *arguments):
        return cutcard("--home", home, *arguments, "--json").lines

    def figures(home):
        findings = [(x["id"], x["kind"], x["owed"]) for x in run(home, "findings")]
        feeds = [(x["check"], x["state"], len(x["problems"])) for x in run(home, "feeds")]
        return findings, feeds, run(home, "balances"), run(home, "export", "--conflicts")

    monkeypatch.setattr(importer, "ITEMS_PER_BATCH", 1)
    run("clean", "import", drop("a", *lines, folder=Path()), "--source", "acme")
    expected = figures("clean")
    for nth in count(1):
        shutil.copy("a", ACME)
        before_append(nth, raising(Killed()))
        try:
            run(home := f"killed-{nth}", "watch", "inbox", "--once")
            break
        except Killed:
            (line,) = run(home, "watch", "inbox", "--once")
        assert figures(home) == expected
        assert line["imports"] == [listed["id"] for listed in run(home, "imports")]
        for import_id in line["imports"]:
            assert run(home, "retract", import_id, "--reason", "wrong file")
        assert figures(home) == ([], ANY, [], [])
    assert nth > 4


def test_an_import_that_is_retracted_meanwhile_is_not_tried_again(
    cutcard, once, home, before_append, monkeypatch
):
    def retract():
        with open_home(home) as opened:
            corrections.retract(opened, "a", "wrong file", "me")

    monkeypatch.setattr(importer, "ITEMS_PER_BATCH", 1)
    drop("a", *map(win, "123"))
    before_append(2, retract)
    result = once()
    assert (result.json["state"], "was retracted" in result.json["reason"]) == ("failed", True)
    assert cutcard("export").lines == []


def test_a_source_that_another_watcher_holds_is_awaited(once, clock):
    drop("a", win())
    with claims.lock_of(ACME) as lock:
        assert states(once()) == [("a", "left", 0)]
        clock.events = {clock.seconds + 30: lock.release}
        assert states(once()) == [("a", "done", 1)]


def test_a_backlog_is_taken_in_turns_with_one_look_for_each(once, monkeypatch):
    looks = []
    monkeypatch.setattr(watcher, "FILES_PER_TURN", 4)
    monkeypatch.setattr(watcher, "scan", lambda inbox: looks.append(1) or scanning.scan(inbox))
    (zeta := Path("inbox/zeta")).mkdir()
    for name in "12345678":
        drop(name, win(name))
    drop("z", win(), folder=zeta)
    assert "".join(line["file"] for line in once().lines) == "1234z5678"
    assert len(looks) == 1 + 5 + 2


def test_a_statement_with_new_rows_does_not_read_the_periods_of_all_before_it(once, monkeypatch):
    read_placed, streams = Journal.read_placed, []
    monkeypatch.setattr(
        Journal,
        "read_placed",
        lambda self, names, *more: streams.extend(names) or read_placed(self, names, *more),
    )
    for minute in range(2):
        drop(str(minute), STATEMENT, f"b{minute},{at(minute)},p,bet,10,EUR,r{minute}")
    assert [line["recorded"] for line in once().lines] == [1, 1]
    assert streams
    assert coverage_stream("acme") not in streams


def test_files_beyond_the_limit_are_reported_and_taken_later(once, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_ENTRIES", 6)
    for name in "1234567":
        drop(name, win(name))
    result = once()
    assert (result.status, "The limit is 6 files" in result.err) == (2, True)
    assert (once().status, len(list(ACME.glob("done/*")))) == (0, 7)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("missing", "missing, or is not a folder"),
        (". --once", "is within ., whose files would be moved"),
        ("inbox --json", "--json needs --once"),
        ("inbox --settle nan", "from 0 to 3600"),
    ],
)
def test_a_wrong_call_is_refused(cutcard, home, arguments, told):
    result = cutcard("watch", *arguments.split())
    assert (result.status, told in result.err, home.exists()) == (2, True, False)


def test_a_running_watcher_logs_no_content_and_stops_on_sigterm(spawn):
    with spawn("watch", "inbox", "--settle", "0") as process:
        try:
            lines = [json.loads(process.stderr.readline())]
            drop("secret.part", win(), "{secret").rename(ACME / "secret")
            lines.append(json.loads(process.stderr.readline()))
        finally:
            process.send_signal(signal.SIGTERM)
        lines += map(json.loads, process.stderr)
    assert process.returncode == 0
    assert [line["event"] for line in lines] == ["watch-started", "file-failed", "watch-stopped"]
    assert Path(lines[1]["folder"], "secret").exists()
    assert "secret" not in str(lines)
