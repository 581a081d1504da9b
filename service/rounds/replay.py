"""Find one round, replay it from its events, and describe it in words and as JSON."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice

from msgspec import Struct, field
from msgspec.structs import replace
from sqlalchemy import Connection

from domain import events as e
from domain.casework.events import Ground
from domain.errors import BrokenSealError, UnknownError
from domain.rounds.cards import common_row, is_laid_out_plainly
from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion
from domain.rules import Ruleset
from domain.streams import RoundKey, import_stream, round_version_number
from domain.times import time_in_words
from domain.wallet import Transaction, round_ids_meant_by
from domain.words import counted, first_few
from importers.files.place import Place
from journal.reader import Reader
from journal.round_versions import read_round_versions
from projections.adjustments.queries import Line, lines_on_round
from projections.findings.queries import TrackedFinding, findings_of_round
from projections.findings.resolution import UNRESOLVED
from projections.judging.context import add_context, input_for
from projections.judging.statements import Statements
from projections.queries.outstanding import Outstanding, outstanding_in
from projections.rounds.lookup import RoundLocation, locate, locate_retracted
from projections.runner.views import position_of
from projections.wallet.queries import player_named_by
from replay.evidence.abridging import Copy
from replay.judging import RoundInput, run_referee
from replay.referee.referee import Judgement
from replay.referee.steps import Step, StepFilter, steps_of
from replay.shuffles import all_schemes
from replay.shuffles.seeds import revealed_seed
from replay.shuffles.shoe import CommittedShoe
from replay.verdict import Debt, Finding
from replay.wallet.reconcile import Wallet
from service.core.erasable_reasons import events_with_reason, reason_of
from service.core.home import Home

TimeFormat = Callable[[datetime], str]

MAX_ORIGINS_SHOWN = 5
MAX_REASONS_SHOWN = 10
_MAX_TAG_SETS_SHOWN = 10
_MAX_TAGGED_PLAYERS_SHOWN = 3


class Replay(Struct):
    """A round judged afresh and set out step by step, for a page, a command or evidence."""

    opened: e.RoundOpened
    rules: Ruleset
    judgement: Judgement
    shoe: CommittedShoe | None
    came_from: list[str] = field(default_factory=list)  # The file and line of each record of it.
    wallet_rows: list[Transaction] = field(default_factory=list)
    retraction: e.ImportRetracted | None = None
    events: list[e.Event] = field(default_factory=list)  # Those in force.
    server_seed: str | None = None  # Of a supplier's round, once it is revealed.
    copy: Copy | None = None  # If it is of a player's copy of the evidence, and judged for them.
    # The rest come from the views, so a replay of evidence lacks them.
    position: int = 0
    tracked_findings: dict[str, TrackedFinding] = field(default_factory=dict)  # By id.
    lines: list[Line] = field(default_factory=list)
    outstanding: list[Outstanding] = field(default_factory=list)
    wallet: Wallet | None = None
    named_player: str | None = None  # If it was asked for by one player's own id for it.

    @property
    def findings(self) -> list[Finding]:
        """The verdict's, and those on the wallet rows of players whose parts have not come."""
        own = self.judgement.verdict.findings
        if not self.judgement.record.is_partial:
            return own
        ids, tracked = {finding.id for finding in own}, self.tracked_findings.values()
        unmatched = (each.finding for each in tracked if each.finding.rule == "no-round")
        return own + [finding for finding in unmatched if finding.id not in ids]

    def steps(self, is_told: StepFilter | None = None) -> list[Step]:
        return steps_of(self.events, self.rules, is_told, hides_players=self.copy is not None)

    @property
    def shared_cards(self) -> list[str] | None:
        """A shared hand's two cards and its longest row of draws. None in any other game."""
        record = self.judgement.record
        is_shared = self.rules.shared_hand and is_laid_out_plainly(record)
        return common_row(record.boxes) if is_shared else None

    @property
    def reasons_in_words(self) -> list[str]:
        """Say why the round is unverifiable, and what would clear each reason."""
        reasons = self.judgement.verdict.reasons
        words = [
            f"{reason.in_words[0].upper()}{reason.in_words[1:]}. What would clear it: "
            f"{reason.remedy}."
            for reason in reasons[:MAX_REASONS_SHOWN]
        ]
        return words + _the_rest(len(reasons) - len(words), "more reason")

    @property
    def caveats(self) -> list[str]:
        """What limits the verdict, besides the checks that were not made."""
        record, caveats = self.judgement.record, []
        if record.is_partial and not self.copy:
            caveats.append(
                "The round is partial: it may have more players than the "
                f"{len({bet.player for bet in record.bettors}):,} recorded, and is judged on those."
            )
        if self.rules.assumed:
            caveats.append("The source names no rules, so the usual ones are assumed.")
        caveats += self.copy.caveats if self.copy else []
        return [] if self.retraction else caveats

    def state_of(self, finding: Finding) -> str:
        return found.state if (found := self.tracked_findings.get(finding.id)) else "open"

    @property
    def is_unresolved(self) -> bool:
        return any(self.state_of(finding) in UNRESOLVED for finding in self.findings)

    def debts_in_words(self, debts: Iterable[Debt]) -> list[str]:
        """Describe each of these debts, with what is left of it if the views are there to say."""
        if not self.tracked_findings:
            return [debt.in_words for debt in debts]
        left = {(each.player, each.currency.code): each for each in self.outstanding}
        return [_debt_today(debt, left.get((debt.player, debt.currency.code))) for debt in debts]

    @property
    def ground(self) -> Ground:
        """What a dispute's decision records of the round, to notice later changes."""
        verdict = self.judgement.verdict
        ids = tuple(finding.id for finding in self.findings)
        return Ground(verdict.source, verdict.round, verdict.outcome, ids)

    def retraction_in_words(self, when: TimeFormat = time_in_words) -> str | None:
        if self.retraction is None:
            return None
        by = f" by {self.retraction.by}" if self.retraction.by else ""
        return (
            f"Import {self.retraction.import_id} was retracted{by} on "
            f"{when(self.retraction.at)}: {e.sealed_reason(self.retraction)}"
        )

    def particulars(self, when: TimeFormat = time_in_words) -> list[tuple[str, str]]:
        """Return what is known of the round itself, as labels and values."""
        opened, record = self.opened, self.judgement.record
        places = self.came_from[:MAX_ORIGINS_SHOWN]
        places += _the_rest(len(self.came_from) - len(places), "more record")
        known = [
            ("source", opened.source + (" (play money)" if opened.book == "play" else "")),
            ("played", when(record.time) if record.time else "not known"),
            ("table", opened.table),
            ("shoe", opened.shoe),
            *(("tags", words) for words in self._tags_in_words()),
            ("rules", f"{self.judgement.verdict.ruleset}, digest {opened.ruleset[:12]}"),
            ("status", f"void: {record.reason}" if record.reason else record.status),
            ("recorded", when(opened.recorded_at)),
            *(("from", place) for place in places),
        ]
        return [(name, value) for name, value in known if value]

    def _tags_in_words(self) -> list[str]:
        grouped = self.judgement.record.players_by_tags()
        if len(grouped) == 1:
            return list(grouped)
        words = [
            f"{text or 'none'}, for {first_few(players, _MAX_TAGGED_PLAYERS_SHOWN)}"
            for text, players in islice(grouped.items(), _MAX_TAG_SETS_SHOWN)
        ]
        return words + _the_rest(len(grouped) - len(words), "more set")

    @property
    def shuffle_particulars(self) -> list[tuple[str, str]]:
        """What is known of its shuffle or its seeds, as labels and values."""
        shoe = self.shoe
        if seeds := self.judgement.record.seeds:
            return self._seeds_in_words(seeds)
        if shoe is None or shoe.committed is None:
            return []
        seed = "secret until the shoe is retired"
        if shoe.retired:
            seed = shoe.retired.seed or "not revealed"
        added = [
            ("player's seed", f'"{one.seed}", from {one.player or "another player"}')
            for one in shoe.player_seeds
        ]
        words = [
            ("commitment", shoe.committed.commitment),
            *(added or [("player's seed", "none, so the table alone decided the order")]),
            ("table's seed", seed),
            ("cards before", f"{self.opened.cards_before} had been dealt from the shoe"),
        ]
        proof = "passed: the seed fits the commitment, and the shuffle deals these cards"
        return [*words, ("proof", proof)] if self._is_shuffle_proved else words

    @property
    def _is_shuffle_proved(self) -> bool:
        verdict = self.judgement.verdict
        is_faulted = any(finding.kind == "shuffle" for finding in verdict.findings)
        return not (is_faulted or self.retraction or "shuffle" in verdict.unchecked)

    def _seeds_in_words(self, seeds: e.RoundSeeded) -> list[tuple[str, str]]:
        is_open = self.judgement.record.status == "open"
        known = "" if seeds.scheme in all_schemes() else ", which Cutcard does not know"
        hidden = "not shown while the round is open" if is_open else "not revealed so far"
        words = [
            ("scheme", seeds.scheme + known),
            ("commitment", seeds.commitment),
            ("client's seed", f'"{seeds.client_seed}"'),
            ("nonce", str(seeds.nonce)),
            ("server's seed", self.server_seed or hidden),
        ]
        if self._is_shuffle_proved:
            words.append(("proof", "the seed fits the commitment, and the seeds deal these cards"))
        return words


class Unrecorded(Struct):
    """The wallet rows, findings and adjustments of a round that is not recorded."""

    key: RoundKey
    wallet: Wallet
    tracked_findings: dict[str, TrackedFinding]  # By id.
    lines: list[Line]

    @property
    def findings(self) -> list[Finding]:
        return [found.finding for found in self.tracked_findings.values()]

    @property
    def ground(self) -> Ground:
        return Ground(*self.key, "unrecorded", tuple(self.tracked_findings))


def _the_rest(number: int, noun: str) -> list[str]:
    return [f"and {counted(number, noun)}, which the JSON lists"] if number else []


def _debt_today(debt: Debt, left: Outstanding | None) -> str:
    """Describe a debt and what is left of it. An approved adjustment counts as settled."""
    if left and left.unresolved == debt.amount:
        return debt.in_words
    found = f"What {debt.player} was due cannot be worked out from the cards."
    if debt.amount is not None:
        money = f"{debt.currency.format(abs(debt.amount))} {debt.currency.code}"
        found = f"{debt.player} was paid {money} too {'little' if debt.amount > 0 else 'much'}."
    if left is None:
        return f"{found} Nothing is left to settle."
    if left.unresolved == 0:
        return found
    return f"{found} With the wallet and any adjustments counted, {_unresolved_in_words(left)}."


def _unresolved_in_words(left: Outstanding) -> str:
    if left.unresolved is None:
        return "what is left to settle is not known"
    money = f"{left.currency.format(abs(left.unresolved))} {left.currency.code}"
    return f"{money} is still {'owed' if left.unresolved > 0 else 'overpaid'}"


def replay(home: Home, reference: str) -> Replay:
    """Judge a round again from its events. `reference` is its id, or SOURCE/ID."""
    journal = home.journal
    with home.views.current() as connection:
        located, stop = find_round(connection, reference), position_of(connection)
        round_ = input_for(journal, read_round_version(journal, located, stop))
        add_context(connection, journal, [round_], stop)
        located.require_all(round_.event_count)
        key = located.source, located.round
        tracked = findings_of_round(connection, *key)
        lines = lines_on_round(connection, *key)
        outstanding = outstanding_in(connection, [located.position])[located.position]
        named_player = player_named_by(connection, reference)
    replayed = replay_input(round_)
    _read_reasons(home, replayed)
    replayed.came_from = _came_from(home, round_.version)
    replayed.position, replayed.lines = located.position, lines
    replayed.tracked_findings = {found.finding.id: found for found in tracked}
    replayed.outstanding, replayed.wallet = outstanding, round_.wallet
    replayed.named_player = named_player
    return replayed


def _read_reasons(home: Home, replayed: Replay) -> None:
    """Give a replay the reasons for its void and its retraction from the private store."""
    if e.ErasableVoid in map(type, replayed.events):
        replayed.events = events_with_reason(home.private, replayed.events)
        replayed.judgement.record.reason = fold(replayed.events).reason
    if retraction := replayed.retraction:
        reason = reason_of(home.private, retraction)
        replayed.retraction = e.ImportRetracted(
            retraction.import_id, reason, retraction.at, retraction.by
        )


def read_unrecorded(home: Home, key: RoundKey) -> Unrecorded:
    with home.views.current() as connection:
        tracked = findings_of_round(connection, *key)
        return Unrecorded(
            key,
            Statements(connection, [key]).unmatched(key).wallet,
            {found.finding.id: found for found in tracked},
            lines_on_round(connection, *key),
        )


def replay_or_unrecorded(home: Home, key: RoundKey) -> Replay | Unrecorded:
    """Replay a round, or return what is known of it if it is not recorded."""
    with suppress(UnknownError):
        replayed = replay(home, "/".join(key))
        # SOURCE/ID may also be the whole id of another round.
        source, round_id = key
        opened = replayed.opened
        if opened.source == source and opened.round in round_ids_meant_by(round_id):
            return replayed
    return read_unrecorded(home, key)


def read_round_version(journal: Reader, located: RoundLocation, stop: int) -> RoundVersion:
    """Read the events of a round that the views have. Raises BrokenSealError if they are gone."""
    versions = read_round_versions(journal, [located.stream], stop)
    if not versions:
        raise BrokenSealError(f"The events of round {located.round} are missing.")
    return versions[located.stream]


def replay_input(round_: RoundInput, judgement: Judgement | None = None) -> Replay:
    """Replay a round whose context has been gathered, and judge it unless that is done."""
    version, dealing, seeds = round_.version, round_.dealing, round_.seeds
    opened, judgement = version.opened, judgement or run_referee(round_)
    shoe = dealing.shoe if dealing else None
    replayed = Replay(opened, round_.rules, judgement, shoe, events=version.events)
    replayed.server_seed = revealed_seed(round_.record, seeds.reveals) if seeds else None
    if version.state == "retracted" and opened.origin:
        # It was withdrawn as wrongly read or wrongly judged, so no verdict on it can stand.
        replayed.retraction = version.retractions[opened.origin.import_id]
        judgement.verdict = replace(
            judgement.verdict,
            outcome="unverifiable",
            unchecked=[],
            findings=[],
            debts=[],
            reasons=[],
        )
        judgement.settlements = []
    elif round_.wallet:
        replayed.wallet_rows = round_.wallet.all_rows
    return replayed


def find_round(connection: Connection, reference: str) -> RoundLocation:
    """Find a round by its id or SOURCE/ID, in force or else retracted. Raises UnknownError."""
    reference = unicodedata.normalize("NFC", reference.strip().encode(errors="replace").decode())
    source, slash, round_id = reference.partition("/")
    # SOURCE/ID goes first, so that there is a way to name every round.
    for find in locate, locate_retracted:
        if found := (slash and find(connection, round_id, source)) or find(connection, reference):
            break
    else:
        raise UnknownError(f"Unknown round {reference!r}: the journal has no such id.")
    if len(found) > 1:
        choices = " or ".join(f"{match.source}/{match.round}" for match in found)
        raise UnknownError(f"Several sources have a round {reference!r}: name {choices}.")
    return found[0]


def _came_from(home: Home, version: RoundVersion) -> list[str]:
    """Return the file and line of each record that the round was read from."""
    events = [event for _, event in version.placed]
    is_in_parts = e.PartRecorded in map(type, events)
    noted: list[tuple[e.Origin, str]] = []
    for event in events:
        if isinstance(event, e.RoundOpened) and is_in_parts:
            continue  # It repeats the first part's origin, even after that part's retraction.
        if isinstance(event, e.RoundOpened | e.RoundContinued | e.PartRecorded) and event.origin:
            noted.append((event.origin, ""))
        elif isinstance(event, e.RoundContested):
            rival = round_version_number(event.rival)
            noted.append((event.origin, f" (version {rival}, which conflicts)"))
    places = _origins_in_words(home, [origin for origin, _ in noted])
    return [place + note for place, (_, note) in zip(places, noted, strict=True)]


def origin_in_words(home: Home, origin: e.Origin) -> str:
    return _origins_in_words(home, [origin])[0]


def _origins_in_words(home: Home, origins: Sequence[e.Origin]) -> list[str]:
    """Return the file, the place in it and the import of each origin."""
    streams = list({import_stream(origin.import_id) for origin in origins})
    files = {
        stream: event.file
        for stream, placed in home.journal.read_placed(streams).items()
        for _, event in placed[:1]
        if isinstance(event, e.ImportStarted)
    }
    return [
        f"{files.get(import_stream(origin.import_id), 'a file')}, {Place.of(origin)}, "
        f"in import {origin.import_id}"
        for origin in origins
    ]
