"""Sort a step's runs on rounds into the groups that are judged together."""

from collections.abc import Iterator, Sequence

from domain import events as e
from domain.streams import ROUND_PREFIX
from journal.reader import Reader, Run


def round_runs(runs: Sequence[Run]) -> tuple[list[list[Run]], list[list[Run]]]:
    """Sort a step's runs on rounds into the ordinary ones, and further parts of earlier rounds.

    Each is a list of runs to be taken together: all those of a round in parts, or else just one.
    """
    runs = [run for run in runs if run.stream.startswith(ROUND_PREFIX)]
    in_parts: dict[str, list[Run]] = {
        run.stream: []
        for run in runs
        if run.version > 1 and e.PartRecorded in map(type, run.events)
    }
    ordinary: list[list[Run]] = []
    further_parts: list[list[Run]] = []
    for run in runs:
        group = in_parts.get(run.stream, [])
        if not group:
            is_further = run.version > 1 and run.stream in in_parts
            (further_parts if is_further else ordinary).append(group)
        group.append(run)
    return ordinary, further_parts


def play_then_contests(
    journal: Reader, groups: Sequence[Sequence[Run]]
) -> Iterator[list[Sequence[Run]]]:
    """Yield the runs that bring play, and then those of rounds that are only contested.

    Play has to be taken together and in order, and a batch bounds it. A contest is one event,
    however large its round, so those rounds are read a few at a time.
    """
    played = {
        run.stream
        for runs in groups
        for run in runs
        if any(type(event) is not e.RoundContested for event in run.events)
    }
    contested: dict[str, list[Sequence[Run]]] = {}
    for runs in groups:
        if runs[0].stream not in played:
            contested.setdefault(runs[0].stream, []).append(runs)
    if played:
        yield [runs for runs in groups if runs[0].stream in played]
    for streams in journal.in_portions(list(contested)):
        yield [runs for stream in streams for runs in contested[stream]]
