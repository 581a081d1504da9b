"""Write out what the journal holds on one player, in one search of it.

No view lists a player's retracted or conflicting records, or what a free text was written about.
"""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, tzinfo

from domain import events as e
from domain.casework import events as casework
from domain.feeds.events import BalanceStated, FileReceived
from domain.money import Currency
from domain.rounds.versions import RoundVersion
from domain.stored import TOPICS, topics_of
from domain.streams import ROUND_PREFIX, Entry, round_key_of
from importers.reading import Cell
from importers.sheets.columns import EXPORTED_WITH_TAGS
from importers.sheets.export import rows_of
from journal import free_text
from journal.round_versions import read_retractions, read_round_versions
from service.casework.timeline import describe
from service.core.home import Home
from service.core.periods import clock
from service.disclosure import sheets
from service.disclosure.own_rounds import first_bet_of, is_alone_in, own_history
from service.reports.downloads import money_cells

ABOUT_OTHERS_TOO = "(left out, because it is about other players too)"
NOT_AS_SEALED = "(left out, because it is not the text that was sealed)"

_TEXT_FIELDS = "words", "note", "reason"
# These name no player, and may have a text or a finding of the player's.
_CASEWORK_TOPICS = [
    topic
    for topic in topics_of(
        casework.StaffEvent,
        casework.FindingAccepted,
        casework.WriteOffListed,
        e.ErasableVoid,
        e.ErasableRetraction,
    )
    if topic != TOPICS[casework.StaffActed]
]


class Search:
    """Sorts the events that concern a player into the files of a folder."""

    def __init__(
        self,
        home: Home,
        player: str,
        findings: Collection[str],
        folder: sheets.Folder,
        zone: tzinfo,
    ) -> None:
        """`findings` are the ids of the player's findings."""
        self._home, self._journal, self._player = home, home.journal, player
        self._findings, self._folder, self._zone = findings, folder, zone
        self._unwritten_texts = set(free_text.hashes_of(home.private, player))
        self.cases: dict[str, None] = {}  # The streams of the player's casework, oldest first.

    def run(self, stop: int) -> None:
        """Search the journal up to a position."""
        for found in self._journal.events_naming(self._player, _CASEWORK_TOPICS, stop):
            self._add_rounds(found, stop)
            self._add_statement_rows([entry.event for entry in found.values()], stop)
            for entry in found.values():
                self._add_text(entry)
                self._add_rest(entry)
        for stream in self.cases:
            self._add_case(stream, stop)
        for hash_ in sorted(self._unwritten_texts):  # A form was refused after its text was stored.
            self._folder.add(sheets.NOTES, ("", "", "", self._text(hash_)))

    def _clock(self, time: datetime | None) -> str:
        return clock(time, self._zone)

    def _add_rounds(self, found: dict[int, Entry], stop: int) -> None:
        bets = (entry for entry in found.values() if isinstance(entry.event, e.BetPlaced))
        rounds = list(dict.fromkeys(bet.originator_id for bet in bets))
        for streams in self._journal.in_portions(rounds):
            read = read_round_versions(self._journal, streams, stop)
            # A round's later parts may be found again, in a later batch.
            versions = [
                version
                for version in map(read.__getitem__, streams)
                if first_bet_of(self._player, version) in found
            ]
            for state, history in own_history(self._journal, versions, self._player, stop):
                rows = rows_of(history, EXPORTED_WITH_TAGS)
                if state == "stands":
                    self._folder.add(sheets.ROUNDS, *rows)
                    self._folder.add_json(sheets.ROUNDS_AS_JSON, history)
                else:
                    self._folder.add(sheets.OTHER_ROUNDS, *((state, *row) for row in rows))
                    self._folder.add_json(sheets.OTHER_ROUNDS_AS_JSON, {"state": state} | history)
            for version in versions:
                self._add_reasons_for_accepting(version)

    def _add_reasons_for_accepting(self, version: RoundVersion) -> None:
        for _, event in version.stored:
            if isinstance(event, e.VersionAccepted):
                text = event.reason if is_alone_in(version, self._player) else ABOUT_OTHERS_TOO
                row = self._clock(event.at), _name_of(version.stream), _in_words(event), text
                self._folder.add(sheets.NOTES, row)

    def _add_statement_rows(self, events: Sequence[e.Event], stop: int) -> None:
        rows = [event for event in events if isinstance(event, e.WalletRowRecorded | BalanceStated)]
        imports = {name for row in rows for name in row.imports}
        retracted = read_retractions(self._journal, imports, stop).keys()
        for event in rows:
            state = "stands" if retracted.isdisjoint(event.imports) else "retracted"
            if isinstance(event, BalanceStated):
                row, currency = event.row, Currency(event.row.currency, event.row.digits)
                amounts = (_if_given(currency, minor) for minor in (row.change, row.balance))
                cells = state, row.source, row.id, self._clock(row.at), currency.code, *amounts
                self._folder.add(sheets.BALANCES, cells)
            else:
                state = "contests" if event.contests and state == "stands" else state
                what = event.source, event.transaction, self._clock(event.at), event.type
                money = money_cells(Currency(event.currency, event.digits), event.amount)
                self._folder.add(
                    sheets.WALLET, (state, *what, *money, event.round or "", event.game or "")
                )

    def _add_text(self, entry: Entry) -> None:
        event = entry.event
        for hash_ in self._unwritten_texts.intersection(
            getattr(event, n, "") for n in _TEXT_FIELDS
        ):
            self._unwritten_texts.remove(hash_)
            about = self._clock(getattr(event, "at", None)), _name_of(entry.originator_id)
            self._folder.add(sheets.NOTES, (*about, _in_words(event), self._text(hash_)))

    def _text(self, hash_: str) -> str:
        if len(free_text.players_of(self._home.private, hash_)) > 1:
            return ABOUT_OTHERS_TOO
        return free_text.text_of(self._home.private, hash_) or NOT_AS_SEALED

    def _add_rest(self, entry: Entry) -> None:
        """Add the player's rejected rows and account events, and note which cases are theirs."""
        event = entry.event
        if isinstance(event, FileReceived):
            for row in event.rejected_rows:
                if row.player == self._player:
                    cells = self._clock(event.at), row.source or event.source, row.id, row.field
                    self._folder.add(sheets.REJECTED, cells)
        elif isinstance(event, casework.FindingAccepted | casework.WriteOffListed):
            if event.finding in self._findings:
                self.cases[entry.originator_id] = None
        elif getattr(event, "player", None) == self._player:
            self._add_own(entry.originator_id, event)

    def _add_own(self, stream: str, event: e.Event) -> None:
        match event:
            case casework.DisputeOpened() | casework.AdjustmentListed():
                self.cases[stream] = None
                return
            case casework.AccountMarked() | casework.AccountUnmarked():
                subject, detail = "", ""
            case e.TableOpened():
                subject, detail = event.table, ""
            case e.SeatTaken():
                subject, detail = event.table, event.game
            case e.PlayerSeedAdded():
                subject, detail = _name_of(stream), event.seed
            case _:  # Money, which is in a round, a statement or the wallet's rows.
                return
        self._folder.add(sheets.ACCOUNT, (self._clock(event.at), _in_words(event), subject, detail))

    def _add_case(self, stream: str, stop: int) -> None:
        events = [event for _, event in self._journal.read_placed([stream], stop)[stream]]
        for at, what in self._steps_in(events):
            self._folder.add(sheets.CASEWORK, (_name_of(stream), self._clock(at), what))

    def _steps_in(self, events: Sequence[e.Event]) -> Iterator[tuple[datetime | None, str]]:
        """Yield what was done in a case, without what it did for other players."""
        at = None
        for event in events:
            at = getattr(event, "at", at)  # A case's lines come with the event before them.
            match event:
                case casework.DisputeOpened():
                    yield event.received_at, "received the complaint"
                    deadlines = self._clock(event.acknowledge_by), self._clock(event.decide_by)
                    yield at, f"opened the dispute, with the deadlines {' and '.join(deadlines)}"
                case _ if isinstance(events[0], casework.DisputeOpened):
                    yield at, describe(event, self._clock, names_staff=False).what
                case casework.FindingAccepted() | casework.WriteOffListed():
                    if event.finding in self._findings:
                        yield at, f"for finding {event.finding}"
                case casework.FindingReopened():
                    if event.finding in self._findings:
                        yield at, f"reopened finding {event.finding}"
                case casework.StaffEvent():
                    yield at, _in_words(event)


def _if_given(currency: Currency, minor: int | None) -> Cell:
    return "" if minor is None else currency.to_major(minor)


def _in_words(event: e.Event) -> str:
    """Return an event's topic as words, such as "adjustment approved"."""
    return TOPICS[type(event)].partition("/")[0].replace("-", " ")


def _name_of(stream: str) -> str:
    """Return what a stream is about, such as "dispute D-7K2M9QXA"."""
    if stream.startswith(ROUND_PREFIX):
        return f"round {'/'.join(round_key_of(stream))}"
    return stream.replace("/", " ", 1)
