"""Find the players whose rounds or wallet rows an import brought."""

from collections.abc import Iterable, Iterator

from domain import events as e
from domain.feeds.events import BalanceStated, FileReceived, Retractable
from domain.rounds.versions import imports_in
from domain.streams import import_stream
from journal.reader import Reader, Run

_EVENTS_PER_READ = 20_000


def players_in_import(journal: Reader, import_id: str, after: int, stop: int) -> set[str]:
    """Return the players that an import named after one position, and up to another.

    The views keep only what is in force, so this reads the events from the import's start to its
    end. A duplicate left no event, so its players cannot be known.
    """
    stream = import_stream(import_id)
    placed = journal.read_placed([stream], stop)[stream]
    position = max(after, placed[0].position)
    if isinstance(placed[-1].event, e.ImportFinished):
        stop = placed[-1].position
    players: set[str] = set()
    while position < stop:
        runs = journal.runs_after(position, stop, _EVENTS_PER_READ)
        position = runs[-1].end
        its_own = [run for run in runs if _is_from(import_id, run)]
        players.update(_players_in(event for run in its_own for event in run.events))
        earlier_rounds = list({run.stream for run in its_own if _adds_to_a_round(run)})
        for streams in journal.in_portions(earlier_rounds):
            for whole in journal.read_placed(streams, stop).values():
                players.update(_players_in(event for _, event in whole))
    return players


def _is_from(import_id: str, run: Run) -> bool:
    return import_id in imports_in(run.events) or any(
        isinstance(event, Retractable) and import_id in event.imports for event in run.events
    )


def _adds_to_a_round(run: Run) -> bool:
    """Whether it continues or contests a round, whose players only earlier events name."""
    return any(isinstance(event, e.RoundContinued | e.RoundContested) for event in run.events)


def _players_in(events: Iterable[e.Event]) -> Iterator[str]:
    for event in events:
        if player := getattr(event, "player", None):
            yield player
        elif isinstance(event, BalanceStated):
            yield event.row.player
        elif isinstance(event, FileReceived):
            yield from (row.player for row in event.rejected_rows if row.player)
