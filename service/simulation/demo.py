"""Fill a sandbox with both games, and with the records of a supplier that has faults."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

from msgspec.structs import replace

from domain.cards import Card
from domain.errors import CutcardError
from domain.rounds.fold import fold
from domain.rounds.record import RoundRecord
from domain.rules import PairOdds
from domain.table.account import Account
from domain.table.shuffle import shuffle
from domain.table.table import Table
from importers.read_file import open_reading
from importers.reading import Options
from importers.rulesets.loading import game, load_ruleset
from projections.queries.search import Filters, list_rounds
from service.auth import users
from service.auth.users import Role
from service.casework import disputes, marks
from service.core.free_text import new_id
from service.core.home import Home, now
from service.core.periods import Days
from service.core.settings import change_setting
from service.filings.records import as_filed, mark_filed
from service.imports.importer import open_importer
from service.play import games, seats
from service.reports.definition import ReportRequest
from service.reports.generate import snapshot_of
from service.simulation import demo_files, live_table
from service.simulation.players import Players, round_events
from service.simulation.simulate import Simulation, simulate
from service.sources import changes as source_changes

OPERATOR = "Demo Casino"
SOURCE = "demo-supplier"
HISTORY_FILE = "demo-history.jsonl"
LIVE_HISTORY_FILE = "demo-live.jsonl"
LIVE_RULES_FILE = "demo-live.toml"
STATEMENT_FILE = "demo-wallet.csv"
TOTALS_FILE = "demo-totals.csv"
STAFF: dict[str, Role] = {"demo-analyst": "analyst", "demo-admin": "admin"}
PLAYER = "demo-player"
TEST_ACCOUNT = "qa-1"
ROUNDS_PER_TABLE = 60

_SEED = 13
_EVENINGS = (14, 13, 12, 11, 10, 8, 7, 6, 5, 4, 3, 2, 1)  # Days ago. One has no play.
_ROUNDS_AN_EVENING = 12
_FAULTS_BEGIN = 6  # Days ago.
_PLAYERS = [f"p-{number}" for number in range(101, 109)]

# Each of these tables declares `five-box`. These are the rules that each one has lately played.
_REALLY_PLAYS: dict[str, dict[str, Any]] = {
    "north": {},
    "east": {"blackjack_pays": "6:5"},
    "south": {"dealer": "hit-soft-17"},
    "west": {"pairs": PairOdds("5:1", "10:1", "25:1"), "insurance_pays": "1:1"},
    "harbour": {},
}
_UNDER_MALTA = ("north", "east", "studio")  # The other tables are under a British licence.
_SHORT_OF_TENS = "harbour"
# The supplier's history leaves out some of one evening's rounds at this table.
_LOSES_ROUNDS = "north"
_LOSS_DAYS_AGO = 3
_LOST = slice(4, 7)  # Of that evening's rounds.


def fill(home: Home, by: str) -> None:
    """Fill a sandbox with the demo, leaving out any part that it already has."""
    known = {user.name for user in users.users(home)}
    if not STAFF.keys() <= known:
        _add_rounds_and_casework(home, by)
    if PLAYER not in known:
        player = users.add_user(home, PLAYER, "player", by)
        for name in games.on_offer(home):
            seats.sit(home, seats.seat_of(home, player, name))


def _add_rounds_and_casework(home: Home, by: str) -> None:
    with home.views.current() as connection:
        for name in ("five-box", "chips"):
            simulate(home, connection, Simulation(ROUNDS_PER_TABLE, game(name), _SEED))
    today = now().replace(hour=0, minute=0, second=0, microsecond=0)
    played = (_tagged(record) for table in _REALLY_PLAYS for record in _rounds_at(table, today))
    records = sorted(played, key=lambda record: record.time or today)
    (home.path / LIVE_RULES_FILE).write_text(live_table.RULES, encoding="utf-8")
    live_rules = load_ruleset(str(home.path / LIVE_RULES_FILE))
    live = live_table.live_rounds(live_rules, _PLAYERS, today - timedelta(hours=3), Random(_SEED))
    live = [_tagged(replace(record, source=SOURCE)) for record in live]
    totals = demo_files.write_totals(home.path / TOTALS_FILE, records + live)
    records = _without_the_lost(records, evening=today - timedelta(_LOSS_DAYS_AGO))
    source_changes.save(home, SOURCE, {"round_numbers": "count-up"}, None, (), by)
    history = demo_files.write_history(home.path / HISTORY_FILE, records, game("five-box"))
    live_history = demo_files.write_history(home.path / LIVE_HISTORY_FILE, live, live_rules)
    statement = demo_files.write_statement(
        home.path / STATEMENT_FILE, records + live, _PLAYERS, TEST_ACCOUNT
    )
    change_setting(home, "operator", OPERATOR, by)
    marks.set_mark(home, TEST_ACCOUNT, True, "It is for trying out deposits.", by)
    _import(home, {history: Options()}, by)
    _file_revenue(home, today)  # Too soon: the live table's history is still to come.
    _import(home, {live_history: Options(live_rules), statement: Options(), totals: Options()}, by)
    for name, role in STAFF.items():
        users.add_user(home, name, role, by)
    with home.views.current() as connection:
        (short,) = list_rounds(connection, Filters(table="east", kind="payout"), 1)
    words = "I had blackjack at the east table, and got less than the 3 to 2 on the felt."
    player, received = short.debts[0].player, now() - timedelta(hours=15)
    disputes.open_dispute(
        home, new_id("D"), player, words, references=[], received_at=received, by=next(iter(STAFF))
    )


def _tagged(record: RoundRecord) -> RoundRecord:
    """Tag a round with its table's licence."""
    licence = "MT" if record.table in _UNDER_MALTA else "UK"
    return replace(record, tags=dict.fromkeys(record.tag_holders, f"licence={licence}"))


def _import(home: Home, files: Mapping[Path, Options], by: str) -> None:
    with open_importer(home, by) as importer:
        for path, options in files.items():
            with open_reading(path, options, _fail) as reading:
                importer.add(reading, _fail)


def _file_revenue(home: Home, today: datetime) -> None:
    """Mark last week's revenue as filed."""
    week = Days(today.date() - timedelta(7), today.date() - timedelta(1), UTC)
    with snapshot_of(home) as snapshot:
        filed = as_filed(snapshot, ReportRequest("revenue", week), by=next(iter(STAFF)))
    mark_filed(home, new_id("F"), filed)


def _without_the_lost(records: Sequence[RoundRecord], evening: datetime) -> list[RoundRecord]:
    at_the_table = [record for record in records if record.table == _LOSES_ROUNDS]
    lost = [record for record in at_the_table if demo_files.day_of(record) == evening][_LOST]
    return [record for record in records if record not in lost]


def _fail(problem: object) -> None:
    raise CutcardError(f"The demo's own records did not read back: {problem}")


def _rounds_at(name: str, today: datetime) -> Iterator[RoundRecord]:
    """Play two weeks of evenings at one of the supplier's tables."""
    declared, random, number = game("five-box"), Random(f"{_SEED}-{name}"), 0
    for days_ago in _EVENINGS:
        rules = replace(declared, **_REALLY_PLAYS[name]) if days_ago <= _FAULTS_BEGIN else declared
        its_shuffle = _short_of_tens if name == _SHORT_OF_TENS else shuffle
        table = Table(name, rules, random.randbytes, its_shuffle)
        at = today - timedelta(days_ago, hours=-20)
        table.open(at)
        seated = [Account(player, table.currency) for player in random.sample(_PLAYERS, 3)]
        players = Players(table, seated, random)
        for _ in range(_ROUNDS_AN_EVENING + random.randrange(_ROUNDS_AN_EVENING)):
            number, at = number + 1, at + timedelta(seconds=random.randrange(40, 400))
            entries = players.play_round(at)
            record = fold(round_events(entries))
            shoe = f"{at:%m%d}-{record.shoe}"
            yield replace(record, source=SOURCE, round=f"{name}-{number}", shoe=shoe)


def _short_of_tens(seed: bytes, player_seeds: Sequence[str], decks: int) -> list[Card]:
    """Shuffle, and leave out about a third of the ten-value cards."""
    cards = enumerate(shuffle(seed, player_seeds, decks))
    return [card for place, card in cards if card[0] not in "TJQK" or place % 3]
