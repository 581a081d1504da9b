"""Take one home through a random history, and check after each step what must always hold.

Usage: python -m tests.support.histories FIRST_SEED LAST_SEED [STEPS]
"""

import io
import json
import sys
import traceback
from collections import Counter
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from decimal import Decimal
from itertools import cycle
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import pytest

from cli.run import run
from domain.errors import InputError
from domain.rounds.fold import fold
from domain.rounds.versions import imports_in
from importers.history.json_format import history_json
from importers.rulesets.loading import load_ruleset
from projections.db.rollups import ALL_TIME
from projections.findings.queries import list_findings
from projections.ledger.accounts import movements_of_all_players
from projections.ledger.balances import balances
from projections.ledger.cuts import Cut
from projections.rounds.coverage import coverage_in
from projections.runner.registry import PROJECTIONS
from service.casework import adjustments, disputes
from service.core.free_text import new_id
from service.core.home import open_home
from service.imports import corrections
from service.rounds.export import export
from service.rounds.replay import replay
from service.rounds.replay_json import replay_json
from service.rounds.versions import number_of, read_versions
from tests.support import evolution, postgres, slices
from tests.support import told_rounds as rounds
from tests.support.copies import require_as_in_the_journal
from tests.support.dashboard import Dashboard, accept_finding
from tests.support.homes import SERVER
from tests.support.told_rounds import DUE, EVOLUTION, SEATS, SHARED, SOURCE, STAKE, TIME, Told
from tests.support.views import rows

COUNTS = "recorded", "duplicates", "conflicts", "rejected"
EARLIER = "2026-03-01T20:14:00Z"
STEPS = {
    "send_round": 9,
    "send_wallet_rows": 3,
    "retract": 3,
    "accept_version": 4,
    "accept_finding": 1,
    "adjust": 2,
    "pay": 2,
    "reverse": 2,
    "dispute": 1,
    "give_evidence": 1,
    "import_the_export": 1,
}


def play(seed, folder, steps, since_every=8):
    """Return what was done. An error has it in a note."""
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        patch.setattr("journal.growing_rounds.MIN_PLAYERS", 1)
        homes = [stack.enter_context(open_home(folder / "home", create=True)) for _ in range(2)]
        history = History(Random(seed), folder, list(map(Dashboard, homes)))
        try:
            for number in range(1, steps + 1):
                before = slices.snapshot(folder / "home") if number % since_every == 0 else None
                history.step()
                if before:
                    slices.check_since(folder / "home", before)
            history.verify()
            kept = rows(folder / "home")
            patch.setattr("projections.runner.views.EVENTS_PER_BATCH", seed % 40 + 1)
            patch.setattr("journal.reader.EVENTS_PER_PORTION", 15)
            history.cutcard("rebuild", *(f"--only={kind.name}" for kind in PROJECTIONS))
            assert rows(folder / "home") == kept
            slices.in_small_slices(patch, 50 + seed % 40)
            slices.check(folder / "home")
        except Exception as error:
            error.add_note("\n".join(" ".join(map(str, x)) for x in history.log if x[2:]))
            raise
    return history.log


class History:
    def __init__(self, random, folder, dashboards):
        self.random, self.folder, self.dashboards = random, folder, dashboards
        self.games = random.sample((SEATS, SHARED, EVOLUTION), random.choice((1, 1, 2)))
        self.staff = [dashboard.user() for dashboard in dashboards]
        self.tokens = {}
        self.doubt = random.choice((0, 0.1, 0.4))  # How often a record has other cards.
        # Some histories are mostly of one kind of step.
        self.weights = [weight * random.choice((0.2, 1, 1, 3)) for weight in STEPS.values()]
        self.brands = cycle(("a", "b", "a", "", "a"))  # Of the records, in turn.
        self.log = []
        self.sent = {}  # By import in force: the (round, bet, told) of its records.
        self.given_up = set()  # Of (import, round, bet, told): replaced, or lost with a warning.
        self.has_rejected_rows = self.has_reversed = False
        self.rows = {}  # By import in force: the wallet rows that it may have recorded.
        self.approved = {}  # The adjustments that are in force, with their lines.
        self.proposed, self.disputes = [], []
        self.in_force = set()  # Of (round, bet, told), after the last step.

    def step(self):
        self.which = self.random.randrange(2)
        self.home, self.game = self.dashboards[self.which].home, self.random.choice(self.games)
        (name,) = self.random.choices(list(STEPS), self.weights)
        self.log.append([name, self.game.id[:6]])
        expected = getattr(self, name)() or self.in_force
        self.in_force = self.bets()
        assert expected is True or self.in_force == expected, "The step changed a bet"
        self.check()

    def note(self, *words):
        self.log[-1].extend(words)

    def cutcard(self, *arguments, home="home"):
        out = io.TextIOWrapper(io.BytesIO(), "utf-8")
        with redirect_stdout(out), redirect_stderr(io.StringIO()) as err:
            status = run(["--home", *map(str, (self.folder / home, *arguments))])
        out.seek(0)
        printed = out.read()
        assert status < 2 or printed, err.getvalue()
        return printed

    def exported(self, conflicts=False):
        return list(export(self.home, None, conflicts, None, set()))

    def bets(self, conflicts=False):
        exported = self.exported(conflicts)
        ids = [one["round"] for one in exported]
        assert conflicts or len(ids) == len(set(ids)), "Two versions stand"
        return {(one["round"], *item) for one in exported for item in rounds.bets_in(one).items()}

    def versions(self, game):
        return read_versions(self.home.journal, [(SOURCE, game.id)])[SOURCE, game.id]

    def bets_of(self, version):
        rules = self.home.journal.ruleset(version.opened.ruleset)
        told = rounds.bets_in(history_json(fold(version.events), rules, None))
        return {(version.opened.round, *item) for item in told.items()}

    def contesting(self):
        rivals = [rival for game in self.games for rival in self.versions(game).contesting]
        return set().union(*map(self.bets_of, rivals))

    def findings(self):
        with self.home.views.current() as connection:
            return list(list_findings(connection))

    def sheet(self):
        return self.staff[self.which].get("/adjustments/for-the-wallet.csv").rows

    def write(self, suffix, text):
        path = self.folder / f"{len(self.log)}{suffix}"
        path.write_text(text)
        return path

    def import_file(self, path, *options):
        """Return the import's id, if it has one, and its counts."""
        arguments = "import", path, "--json", *options
        tried = self.random.random() < 0.3 and json.loads(self.cutcard(*arguments, "--dry-run"))
        done = json.loads(self.cutcard(*arguments))
        counts = {key: done[key] for key in COUNTS}
        assert not tried or {key: tried[key] for key in COUNTS} == counts, f"Dry run: {tried}"
        self.note(path.name, {**+Counter(counts)})
        return next(iter(done["imports"]), None), counts

    def post(self, holds, items):
        if (key := (self.which, self.game.rules)) not in self.tokens:
            rules = self.game.rules and load_ruleset(str(self.game.rules))
            self.tokens[key] = self.dashboards[self.which].token("post", SOURCE, rules)
        reply = self.tokens[key].client.post(f"/api/v1/{holds}", json={holds: items})
        assert reply.status_code in (200, 422), reply.text
        counts = {key: reply.json[key] for key in COUNTS}
        self.note(f"post {self.which}", {**+Counter(counts)})
        return reply.json["import"], counts

    # The steps. One that may change the bets in force checks how, and returns True.

    def send_round(self):
        random, game = self.random, self.game
        forms = ("json", "csv", "post", "post") if game.rules else ("envelope", "flat", "no-code")
        form, is_whole = random.choice(forms), bool(game.rules) and random.random() < 0.2
        count = 1 if is_whole or form in ("csv", "flat", "no-code") else random.choice((1, 1, 2, 3))
        tellings = [self.telling(is_whole, "XXX" if form == "no-code" else "EUR")]
        tellings += [self.telling(False, "EUR") for _ in range(count - 1)]
        self.note(form, "whole" * is_whole, *(_in_short(one.items()) for one in tellings))
        id_, counts = self.send(form, tellings, is_whole)
        sent = {(game.id, *item) for told in tellings for item in told.items()}
        self.sent[id_] = sent if id_ else set()
        now = self.bets()
        assert self.in_force <= now <= self.in_force | sent, "An import changed a bet"
        assert not counts["rejected"]
        if sent - now:
            assert counts["conflicts"] or counts["duplicates"]
            assert sent - now <= self.bets(conflicts=True), "A bet that was sent is nowhere"
            self.given_up |= {(id_, *one) for one in sent - now - self.contesting()}
        if counts["conflicts"]:
            assert any(found.finding.kind == "conflict" for found in self.findings())
        return True

    def telling(self, is_whole, currency):
        random, bets = self.random, self.game.bets
        dealer = "TS 8H" if random.random() < self.doubt else "TS 7H"
        count = len(bets) - random.choice((0, 0, 1)) if is_whole else random.choice((1, 1, 2, 3))
        paid = DUE, DUE, DUE, DUE, DUE, DUE - 3, DUE - 3, DUE + 5
        return {
            bet: Told(random.choice(paid), currency, dealer) for bet in random.sample(bets, count)
        }

    def send(self, form, tellings, is_whole):
        game = self.game
        if not game.rules:
            games = [rounds.as_evolution(game, told) for told in tellings]
            items = (
                [evolution.envelope(games)] if form == "envelope" else evolution.flattened(games)
            )
            options = ("--currency", "EUR") * (form == "flat")
            return self.import_file(self.write(".json", rounds.lines_of(items)), *options)
        records = [rounds.as_history(game, told, not is_whole) for told in tellings]
        for record in records:
            record |= self.random.choice(({}, {"shoe": "s", "table": "t"}, {"time": EARLIER}))
            record["tags"] = {"brand": next(self.brands)}
        if form == "post":
            return self.post("rounds", records)
        text = rounds.as_sheet(records) if form == "csv" else rounds.lines_of(records)
        return self.import_file(self.write(f".{form}", text), "--ruleset", game.rules)

    def send_wallet_rows(self):
        """The wallet never contradicts itself. Ben gets too little, and dov's win is late."""
        random, game, rows = self.random, self.game, []
        bets = Counter(bet.player for bet in game.bets)
        form = random.choice(("post", "extract", "covering", "one-row", "rejected"))
        for player in random.sample(sorted(bets), random.randint(1, len(bets))):
            is_own_id = game is EVOLUTION and player in ("ben", "cai")
            round_id = f"{game.id}-{player:x>16}" if is_own_id else game.id
            known = {"time": TIME, "player": player, "currency": "EUR", "round": round_id}
            won = DUE * bets[player] - 3 * (player == "ben")
            rows += [
                {"transaction": f"{round_id}/{player}", "type": type_, "amount": amount, **known}
                for type_, amount in (("bet", STAKE * bets[player]), ("win", won))
            ]
        self.note(form, [row["player"] for row in rows[::2]])
        if form != "one-row" and random.random() < 0.7:
            rows = [row for row in rows if (row["player"], row["type"]) != ("dov", "win")]
        options = ["--source", SOURCE, *["--extract"] * (form == "extract")]
        if form == "post":
            id_, _ = self.post("transactions", rows)
        elif form == "one-row":
            same = "time", "player", "currency", "round"
            joined = [
                {key: bet[key] for key in same} | {"bet": bet["amount"], "win": win["amount"]}
                for bet, win in zip(rows[::2], rows[1::2], strict=True)
            ]
            mapping = self.write(".toml", '[columns]\nbet = "bet"\nwin = "win"\n')
            path = self.write(".csv", rounds.csv_of(joined))
            id_, _ = self.import_file(path, "--mapping", mapping, *options)
        else:
            bad = [rows.pop() | {"amount": "much"}] if form == "rejected" else []
            self.has_rejected_rows |= bool(bad)
            id_, _ = self.import_file(self.write(".csv", rounds.csv_of(rows + bad)), *options)
        self.keep_rows(id_, rows)

    def keep_rows(self, id_, rows):
        known = [row for earlier in self.rows.values() for row in earlier]
        if id_:
            self.rows[id_] = [row for row in rows if row not in known]

    def retract(self):
        if not (ids := [*filter(None, self.sent), *self.rows]):
            return None
        id_ = self.random.choice(ids)
        self.note(
            id_ in self.sent and _in_short(x[1:] for x in self.sent[id_]),
            [x["transaction"][-9:] for x in self.rows.get(id_, ())],
        )
        try:
            done = corrections.retract(self.home, id_, "wrong", "a")
        except InputError:
            if not self.approved:
                raise
            return self.note("refused")
        self.sent.pop(id_, None)
        self.rows.pop(id_, None)
        again, kept = {other.id for other in done.to_import_again}, self.bets() | self.contesting()
        self.given_up |= {one for one in self.told() if one[0] in again and one[1:] not in kept}
        return True

    def accept_version(self):
        versions = self.versions(self.game)
        if not (versions.current and (others := versions.contesting + versions.replaced)):
            return None
        chosen = self.random.choice(others)
        self.note(number_of(chosen), chosen.state)
        try:
            done = corrections.accept(self.home, self.game.id, "resettled", "a", number_of(chosen))
        except InputError:
            if not self.approved:
                raise
            return self.note("refused")
        accepted, now = self.bets_of(chosen), self.bets()
        assert accepted <= now
        replaced, is_whole = {bet for _, bet, _ in accepted}, not fold(chosen.events).is_partial
        its_imports = imports_in(event for _, event in chosen.placed)
        for one in self.told():
            is_left_out = done.players_left_out and one[1:] in self.in_force - now
            is_its_own = one[0] in its_imports and one[1:] in now
            if one[1] == self.game.id and not is_its_own:
                self.given_up |= {one} if is_whole or is_left_out or one[2] in replaced else set()
        return True

    def accept_finding(self):
        if found := [one for one in self.findings() if one.state == "open"]:
            finding = self.random.choice(found).finding
            self.note(finding.rule, finding.player)
            accept_finding(self.home, finding.id, "known")

    def adjust(self):
        """Propose, with a refund of the bet where no play is recorded. Approve now or later."""
        if found := [one for one in self.findings() if one.state == "open"]:
            first = self.random.choice(found)
            by_hand = {
                (first.finding.id, share.player, share.currency.code): -share.currency.to_major(net)
                for share in first.shares
                if share.remaining is None and (net := share.wallet_net)
            }
            proposal = adjustments.Proposal(None, (SOURCE, first.round), True, by_hand)
            with suppress(InputError):
                adjustments.propose(self.home, id_ := new_id("A"), proposal, "as found", "a")
                self.proposed.append(id_)
                self.note("proposed")
        while self.proposed and self.random.random() < 0.8:
            try:
                adjustments.approve(self.home, id_ := self.proposed.pop(0), "b")
            except InputError:
                adjustments.decline(self.home, id_, "outdated", "b")
                continue
            self.approved[id_] = lines = adjustments.load_adjustment(self.home, id_).lines
            self.note([(x.player, x.corrects, x.amount, x.by_hand, x.round[-5:]) for x in lines])

    def pay(self):
        if sheet := self.sheet():
            columns = "transaction", "player", "type", "amount", "round"
            known = {"time": "2026-03-02T09:00:00Z", "currency": "EUR"}
            rows = [{key: line[key] for key in columns} | known for line in sheet]
            self.note([(row["player"], row["amount"]) for row in rows])
            self.keep_rows(self.post("transactions", rows)[0], rows)
            assert not self.sheet(), "What was paid is still on the sheet"

    def reverse(self):
        if self.approved:
            mistake = self.random.choice(list(self.approved))
            adjustments.propose_reversal(self.home, id_ := new_id("A"), mistake, "wrong", "a")
            adjustments.approve(self.home, id_, "b")
            self.has_reversed = True
            self.note([(line.player, line.amount) for line in self.approved.pop(mistake)])

    def dispute(self):
        player = self.random.choice(self.game.bets).player
        with suppress(InputError):
            id_ = new_id("D")
            disputes.open_dispute(self.home, id_, player, "I won", [self.game.id], None, "a")
            disputes.decide(self.home, id_, 0, "upheld", "You did", "a")
            self.disputes.append(id_)
        pages = [f"/disputes/{id_}{page}" for id_ in self.disputes for page in ("", "/answer")]
        for page in (*pages, "/adjustments", "/incidents"):
            assert self.staff[self.which].get(page).status == 200, page

    def give_evidence(self):
        if any(round_id == self.game.id for round_id, *_ in self.in_force):
            path = self.folder / f"{len(self.log)}.evidence"
            self.cutcard("evidence", self.game.id, "--output", path)
            key = self.write(".key", self.cutcard("key"))
            proven = json.loads(self.cutcard("verify-evidence", path, "--key", key, "--json"))
            replayed = json.loads(self.cutcard("replay", self.game.id, "--json"))
            of_play = [one for one in replayed["findings"] if one["kind"] != "wallet"]
            assert (proven["findings"], proven["owed"]) == (of_play, replayed["owed"])
            assert proven["verdict"] == replayed["verdict"] or of_play != replayed["findings"]
            require_as_in_the_journal(self.home, self.game.id)

    def import_the_export(self):
        if exported := self.exported():
            _, counts = self.import_file(self.write(".jsonl", rounds.lines_of(exported)))
            assert counts["duplicates"] == len(exported)

    # What must hold after every step.

    def told(self):
        return {(id_, *one) for id_, sent in self.sent.items() for one in sent}

    def check(self):
        told = {one[1:] for one in self.told()}
        assert self.in_force <= told, f"No import in force has {self.in_force - told}"
        lost = {one[1:] for one in self.told() - self.given_up} - self.in_force - self.contesting()
        assert not lost, f"With no finding or warning, the books lack {lost}"
        lines = [line for lines in self.approved.values() for line in lines]
        expected = Counter()
        for _, bet, one in self.in_force:
            expected[bet.player, one.currency] += (one.paid - STAKE) * 100
        for line in lines:
            expected[line.player, line.currency] += line.amount * (line.corrects == "settlement")
        with self.home.views.current() as connection:
            books = {(x.player, x.currency.code): x.balance for x in balances(connection)}
        assert Counter(books) == expected, f"The books have {books}, and not {expected}"
        sheet = self.sheet() if lines else []
        for game in self.games:
            self.check_round(game, lines, sheet)
        self.check_brands()

    def check_brands(self):
        """Each brand has the stakes and the rounds that the export gives it."""
        bets = [
            (one["round"], bet.get("tags", one.get("tags", {})).get("brand", ""))
            for one in self.exported()
            for box in one["boxes"]
            for bet in (box, *box.get("behind", ()))
            if "player" in bet
        ]
        with self.home.views.current() as connection:
            for brand in "a", "b", "":
                tags, its_rounds = {"brand": brand}, [id_ for id_, its in bets if its == brand]
                moved = movements_of_all_players(connection, ALL_TIME, "real", Cut(tags)).values()
                covered = coverage_in(connection, "real", tags=tags)
                assert covered.rounds == len(set(its_rounds))
                for parts in moved, covered.stakes:
                    assert sum(part.staked for part in parts) == len(its_rounds) * STAKE * 100

    def check_round(self, game, lines, sheet):
        bets = {bet: told for round_id, bet, told in self.in_force if round_id == game.id}
        rows = [row for rows in self.rows.values() for row in rows]
        is_verified = bets and replay_json(replay(self.home, game.id))["verdict"] == "verified"
        assert not is_verified or all(told.paid == DUE for told in bets.values())
        for player, count in Counter(bet.player for bet in bets).items():
            its_rows, its_lines = (
                [x for x in some if x["player"] == player and x["round"].startswith(game.id)]
                for some in (rows, sheet)
            )
            if "bet" not in {row["type"] for row in its_rows}:
                continue
            if any(line.player == player and line.round[24:] for line in lines):
                continue  # Under the player's own id, a line is not lowered by itself.
            moved = sum(Decimal(x["amount"]) * (-1 if x["type"] == "bet" else 1) for x in its_rows)
            missing = (DUE - STAKE) * count - moved
            asked = sum(Decimal(line["amount"]) for line in its_lines)
            if is_verified and not (lines or self.has_rejected_rows):
                assert not missing, f"The round is verified, and {player} lacks {missing}"
            # A reversal undoes what was moved, whatever is due. A rejected row hides what is.
            if not (self.has_reversed or self.has_rejected_rows):
                error = sum(told.paid - DUE for bet, told in bets.items() if bet.player == player)
                gaps = 0, missing, missing + error  # By the rules, and by the round's record.
                assert min(gaps) <= asked <= max(gaps), f"{player} is to get {asked}"

    def verify(self):
        assert json.loads(self.cutcard("verify", "--json"))["problems"] == []


def _in_short(told):
    return " ".join(
        f"{bet.player}{'^' * bet.is_behind}{bet.box}={one.paid}{one.currency[0]}{one.dealer[3]}"
        for bet, one in told
    )


if __name__ == "__main__":
    first, last, steps = map(int, (*sys.argv[1:], 40)[:3])
    for seed in range(first, last + 1):
        with TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
            if SERVER:
                patch.setenv("CUTCARD_DATABASE_URL", postgres.new_database(SERVER))
            try:
                play(seed, Path(folder), steps, since_every=1)
            except Exception:
                print(f"Seed {seed} fails.", traceback.format_exc(-4), sep="\n", flush=True)
