"""Kill `watch`, `import`, `rebuild` and a busy server at random moments, and look for losses.

Usage: python -m tests.support.crashes [KILLS [SEED]]   (that many kills on each database)

The seed picks the rounds, the jobs and how far into each the kill comes. What the job is doing at
that moment still varies with the machine.
"""

import io
import json
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from http.client import HTTPException
from pathlib import Path
from random import Random

import web.server  # noqa: F401  Loaded once, and not in each victim.
from cli.main import main as command_line
from cli.run import run
from projections.runner import views
from service.imports import importer
from tests.support import postgres
from tests.support.serving import Client, Player, address_in, let_in

ROUNDS = 240
EARLIER = 40  # Of them, recorded before the job starts.
ROUNDS_PER_POST = 10
ROUNDS_PER_FILE = 50

FORK = multiprocessing.get_context("fork")


def cutcard(*arguments, statuses=(0, 1)):
    """What it prints."""
    out, err = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run(["--home", "home", *map(str, arguments)])
    assert status in statuses, f"{arguments} exited with {status}: {err.getvalue()}"
    out.seek(0)
    return out.read()


def lines(*arguments):
    return [json.loads(line) for line in cutcard(*arguments).splitlines()]


def imported():
    """The real rounds, and the real balances."""
    rounds = {x["round"]: x for x in lines("export", "--book", "real")}
    return rounds, [x for x in lines("balances", "--json") if x["book"] == "real"]


@contextmanager
def victim(*arguments):
    """The command in a process of its own, and its output. It is killed when the block ends."""
    reading, writing = os.pipe()

    def become():
        os.dup2(writing, 1)
        os.dup2(os.open("victim.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND), 2)
        sys.stdout, sys.stderr = os.fdopen(1, "w"), os.fdopen(2, "w")  # The old may be seekable.
        # Small batches, so that many of the kills come in or near a commit.
        importer.ITEMS_PER_BATCH, views.EVENTS_PER_BATCH = 20, 300
        sys.argv = ["cutcard", "--home", "home", *map(str, arguments)]
        command_line()

    process = FORK.Process(target=become)
    process.start()
    os.close(writing)
    with os.fdopen(reading, "rb") as output:
        try:
            yield process, output
        finally:
            process.kill()
            process.join()


class Trials:
    def __init__(self, folder, socket, seed):
        self.seen = Counter()
        self._folder, self._socket, self._random = folder, socket, Random(seed)
        self._history, self._earlier = folder / "all.jsonl", folder / "earlier.jsonl"
        with self._new_home():
            cutcard("simulate", "--rounds", ROUNDS, "--seed", seed)
            self._rounds = [x | {"source": "north"} for x in lines("export")]
        for x in self._rounds[::7]:  # So that findings are being written too.
            x["boxes"][0]["hands"][0]["paid"] = "1.00"
        for path, rounds in (self._history, self._rounds), (self._earlier, self._rounds[:EARLIER]):
            path.write_text("".join(f"{json.dumps(x)}\n" for x in rounds))
        with self._new_home():
            cutcard("import", self._history)
            self._undisturbed = imported()
        self._seconds = {}

    def run(self, number):
        job = (self._watch, self._rebuild, self._serve, self._import)[number % 4]
        workers = 2 if job != self._serve and self._random.random() < 0.25 else 1
        if (job, workers) not in self._seconds:
            with self._new_home():
                self._seconds[job, workers] = job(workers, None)
        before = self.seen["cut short"]
        while self.seen["cut short"] == before:  # A kill after the job's end does not count.
            with self._new_home():
                job(workers, self._random.random() * self._seconds[job, workers])
        self.seen[job.__name__.strip("_")] += 1

    # Each job is killed after `seconds`, checks what is left, is run again and checks that. With
    # None it is left to finish. It returns how long it ran.

    def _watch(self, watchers, seconds):
        """Of two watchers one is killed, and the other is left to finish."""
        rounds, sent = self._history.read_text().splitlines(keepends=True), {}
        for at in range(0, ROUNDS, ROUNDS_PER_FILE):
            sent[f"{at:03}.jsonl"] = "".join(rounds[at:][:ROUNDS_PER_FILE])
        sent["050.jsonl"] += "{not a round\n"
        sent["070.pdf"] = "%PDF"
        (folder := Path("inbox/north")).mkdir(parents=True)
        for name, text in sent.items():
            (folder / name).write_text(text)

        def files_in(place):
            found = [x for x in (folder / place).rglob("*") if x.name in sent]
            assert all(x.read_text() == sent[x.name] for x in found), "a file was changed"
            return sorted(x.name for x in found)

        command = "watch", "inbox", "--once", "--settle", 0, "--workers", 1
        with ExitStack() as others:
            rivals = [others.enter_context(victim(*command))[0] for _ in range(watchers - 1)]
            taken, _ = self._kill(seconds, *command, statuses=(0, 1, 2))
            for rival in rivals:
                rival.join()
        assert files_in("") == sorted(sent), "a file is lost, or is there twice"
        aside = [sent[name].splitlines() for name in files_in("done") + files_in("failed")]
        acknowledged = [json.loads(x) for file in aside for x in file if x.endswith("}")]
        if cutcard("key", statuses=(0,) if aside else (0, 2)):
            self._check(acknowledged)
        self.seen["with a file in hand"] += len(files_in("importing"))
        cutcard(*command, statuses=(0, 1, 2))
        assert files_in("failed") == ["050.jsonl", "070.pdf"]
        assert len(files_in("done")) == len(sent) - 2
        (rejects,) = folder.rglob("*.rejects.*")
        assert rejects.read_text().count("not a round") == 1
        assert len(list(folder.rglob("*.report.txt"))) == len(sent)
        self._check_the_end()
        return taken

    def _import(self, workers, seconds):
        is_new = self._random.random() < 0.2 and seconds is not None
        acknowledged = [] if is_new else self._rounds[:EARLIER]
        if not is_new:
            cutcard("import", self._earlier)
        taken, was_done = self._kill(seconds, "import", self._history, "--workers", workers)
        if cutcard("key", statuses=(0, 2) if is_new else (0,)):
            self._check(self._rounds if was_done else acknowledged)
        cutcard("import", self._history)
        self._check_the_end()
        return taken

    def _rebuild(self, workers, seconds):
        cutcard("import", self._history)
        taken, _ = self._kill(seconds, "rebuild", "--workers", workers)
        self._check(self._rounds)
        cutcard("rebuild", statuses=(0,))
        self._check_the_end()
        return taken

    def _serve(self, _, seconds):
        (token, code), player, acknowledged, dealt = let_in(Path("home")), Player(), [], []
        batches = [self._rounds[at:][:ROUNDS_PER_POST] for at in range(0, ROUNDS, ROUNDS_PER_POST)]

        def post(url, batch):
            with suppress(OSError, HTTPException):
                status, reply = Client().post(url, token, batch)
                assert status == 200, reply
                acknowledged.extend(batch)

        def play(url):
            with suppress(OSError, HTTPException):
                while True:
                    name, status = player.play_on(url)
                    assert status == 200, name
                    dealt.extend([name] * (name == "deal"))

        with ThreadPoolExecutor(3) as load, victim("serve", "--port", 0) as (_, output):
            player.sign_in(url := address_in(output), code)
            started = time.perf_counter()
            tasks = [load.submit(play, url), *(load.submit(post, url, x) for x in batches)]
            if seconds is None:
                tasks[-1].result()
            time.sleep(seconds or 0)
            taken = time.perf_counter() - started
        for task in tasks:
            task.result()
        self.seen["cut short"] += len(acknowledged) < ROUNDS and seconds is not None
        self._check(acknowledged)
        assert len(dealt) <= len(lines("export", "--book", "play")) <= len(dealt) + 1
        with victim("serve", "--port", 0) as (_, output):
            url = address_in(output)
            assert Client().post(url, token, self._rounds)[0] == 200
            while "bet" not in player.look(url)["moves"]:
                assert player.play_on(url)[1] == 200
        self._check_the_end()
        return taken

    def _kill(self, seconds, *arguments, statuses=(0, 1)):
        """Returns how long it ran, and whether it had finished."""
        started = time.perf_counter()
        with victim(*arguments, "--json") as (process, _):
            process.join(seconds)
            taken = time.perf_counter() - started
        said = Path("victim.log").read_text() if Path("victim.log").exists() else ""
        assert process.exitcode in (*statuses, -9), said
        assert "Traceback" not in said, said
        assert "Left: " not in said, said
        self.seen["cut short"] += process.exitcode == -9
        return taken, process.exitcode != -9

    def _check(self, acknowledged):
        (verified,) = lines("verify", "--json")
        assert verified["intact"], verified
        rounds, _ = imported()
        assert not {x["round"] for x in acknowledged} - rounds.keys(), (
            "an acknowledged round is lost"
        )
        assert rounds.items() <= self._undisturbed[0].items(), "a round is half recorded"
        self.seen["with some of the rounds"] += EARLIER < len(rounds) < ROUNDS
        return verified

    def _check_the_end(self):
        verified = self._check(self._rounds)
        assert imported() == self._undisturbed, "the balances differ from an undisturbed run's"
        assert (verified["faults"], verified["unverifiable"]) == (len(self._rounds[::7]), 0)

    @contextmanager
    def _new_home(self):
        url = self._socket and postgres.new_database(self._socket)
        os.environ["CUTCARD_DATABASE_URL"] = url or ""
        (work := self._folder / "work").mkdir()
        os.chdir(work)
        tempfile.tempdir = str(work)  # A kill leaves scratch files behind.
        yield
        os.chdir(self._folder)
        shutil.rmtree(work)
        if url:
            postgres.drop_database(self._socket, url)


def crash(name, socket, folder, kills, seed):
    (folder := Path(folder, name)).mkdir()
    trials = Trials(folder, socket, seed)
    for number in range(kills):
        try:
            trials.run(number)
        except AssertionError as error:
            error.add_note(f"On {name}, at kill {number + 1} of seed {seed}.")
            raise
    seen = ", ".join(f"{what}: {count}" for what, count in sorted(trials.seen.items()))
    print(f"{name}: nothing lost in {kills} kills ({seen})", flush=True)


def main(kills=200, seed=1):
    os.environ.pop("CUTCARD_SIGNING_KEY_FILE", None)
    with postgres.cluster() as server, tempfile.TemporaryDirectory() as folder:
        runs = [
            FORK.Process(target=crash, args=(name, socket, folder, kills, seed))
            for name, socket in (("SQLite", None), ("PostgreSQL", server.socket))
        ]
        for step in FORK.Process.start, FORK.Process.join:
            for each in runs:
                step(each)
    sys.exit(any(each.exitcode for each in runs))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
