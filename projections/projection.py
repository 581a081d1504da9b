"""What a projection is, and what the runner gives it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

from msgspec import Struct
from sqlalchemy import Connection, MetaData

from domain.events import Event
from domain.feeds.events import Retractable
from domain.streams import Placed
from journal.growing_rounds import GrowingRounds
from journal.reader import Reader, Run
from journal.round_versions import read_retractions
from projections.db.columns import Text
from projections.db.worklist import Worklist, worklist_table
from projections.results import Results

E = TypeVar("E", bound=Event, covariant=True)
S = TypeVar("S", bound=Retractable)

_REFILED = worklist_table("refiled_rounds", source=Text, round=Text)


class Recorded(Struct, Generic[E], frozen=True, gc=False):
    """An event, with its position in the journal and its stream."""

    position: int
    stream: str
    event: E


# By the type of event, which also stands for its subclasses.
Handlers = Mapping[type[Event], Callable[[Recorded[Any]], None]]


@dataclass
class Step:
    """Consecutive events that all the projections take together, in one transaction.

    Read the journal only up to `stop`. Later events would make the rows depend on when the step
    was taken, and a rebuild would give other rows.
    """

    connection: Connection
    journal: Reader
    growing_rounds: GrowingRounds
    runs: Sequence[Run]
    is_correction: bool  # It changes what earlier events mean. Such a step has only one run.
    _streams: dict[str, list[Placed]] = field(default_factory=dict)

    @property
    def start(self) -> int:
        """The position of the first event."""
        return self.runs[0].position

    @property
    def stop(self) -> int:
        """The position of the last event."""
        return self.runs[-1].end

    @cached_property
    def refiled_rounds(self) -> Worklist:
        """The rounds that wallet rows were moved from or to in this step, to be judged again."""
        return Worklist(self.connection, _REFILED)

    def read_stream(self, stream: str) -> list[Placed]:
        """Return all of a stream's events up to the end of the step."""
        if stream not in self._streams:
            self._streams[stream] = self.journal.read_placed([stream], self.stop)[stream]
        return self._streams[stream]

    def without_retracted(self, events: Sequence[Recorded[S]]) -> list[Recorded[S]]:
        """Leave out the events that rest on a retracted import. One can be retracted as it runs."""
        imports = {name for recorded in events for name in recorded.event.imports}
        retracted = read_retractions(self.journal, imports, self.stop).keys()
        return [recorded for recorded in events if retracted.isdisjoint(recorded.event.imports)]


class Projection:
    """Keeps some tables in step with the journal, and writes no others.

    The runner makes an instance for each step. It calls the `handlers` with their events in the
    order recorded, then `flush`, and then `take_results` with each chunk of judged rounds.
    """

    name: ClassVar[str]
    version: ClassVar[int]  # Raise it after any change to the tables or their rows.
    metadata: ClassVar[MetaData]

    def __init__(self, step: Step) -> None:
        self.step = step
        self.connection = step.connection

    def handlers(self) -> Handlers:
        """Return the method to call for each type of event that the projection follows."""
        return {}

    def flush(self) -> None:
        """Write what the handlers have collected."""

    def take_results(self, results: Results) -> None:
        """Write a chunk of judging's results."""

    @classmethod
    def takes_results(cls) -> bool:
        return cls.take_results is not Projection.take_results

    @classmethod
    def has_backlog(cls, connection: Connection, only_due: bool) -> bool:
        """Return whether work has been put off. The views are not current until it is done.

        `only_due` leaves out work that may wait for someone to read the projection.
        """
        return False

    @classmethod
    def clear_backlog(
        cls, connection: Connection, journal: Reader, stop: int, only_due: bool
    ) -> None:
        """Do the work that was put off. This is called once, at the end of a catch-up."""
