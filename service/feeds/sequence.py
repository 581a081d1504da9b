"""The `sequence` check: gaps in a source's round numbers, and in its seeds' nonces."""

from collections.abc import Iterable, Iterator
from itertools import chain

from domain.words import counted
from projections.rounds import numbers
from projections.rounds.counts import rounds_by
from replay.shuffles import all_schemes
from service.feeds.problems import Compared, Context, Problem, problem_id

_COMMITMENT_SHOWN = 12


def compare(context: Context) -> Iterator[Compared]:
    """Yield the check of each source whose round numbers or nonces should count up."""
    connection, saved = context.connection, context.saved.values()
    counting_up = {each.recorded_as for each in saved if each.settings.round_numbers == "count-up"}
    nonces = {each.recorded_as: each.settings.nonces for each in saved if each.settings.nonces}
    seeded = [
        seeds
        for seeds in numbers.seeded_sources(connection)
        if nonces.get(seeds.source, _usual_nonces(seeds.scheme)) == "own"
    ]
    rounds = rounds_by(connection, "source", book="real")
    for source in sorted(counting_up | {seeds.source for seeds in seeded}):
        sentences: list[str] = []
        problems: list[Iterable[Problem]] = []
        if source in counting_up and (numbered := numbers.count_numbered(connection, source)):
            sentences.append(f"The numbers of {counted(numbered, 'round')}.")
            if others := rounds[source] - numbered:
                sentences.append(
                    f"{counted(others, 'round')} with no number, or alone in a series, "
                    "could not be checked."
                )
            gaps = numbers.round_number_gaps(connection, source)
            problems.append(_missing_rounds(source, gap) for gap in gaps)
        if of_source := [seeds for seeds in seeded if seeds.source == source]:
            count = sum(seeds.rounds for seeds in of_source)
            sentences.append(f"The nonces of {counted(count, 'round')}.")
            problems.append(
                _missing_nonces(source, gap)
                for seeds in of_source
                for gap in numbers.nonce_gaps(connection, source, seeds.scheme)
            )
        if problems:
            yield Compared(source, " ".join(sentences), chain(*problems))


def _usual_nonces(scheme: str) -> str:
    """Return the setting `nonces` for a source that has not saved one."""
    known = all_schemes().get(scheme)
    return "own" if known and known.has_own_nonces else "shared"


def _missing_rounds(source: str, gap: numbers.Gap) -> Problem:
    first, last = (f"{gap.series}{number:0{gap.width}}" for number in (gap.first, gap.last))
    count = gap.last - gap.first + 1
    words = f"{count:,} rounds are missing: {first} to {last}."
    if count == 1:
        words = f"Round {first} is missing."
    facts = {"first": first, "last": last, "count": count}
    return Problem(problem_id("sequence", source, facts), "gap", words, facts)


def _missing_nonces(source: str, gap: numbers.Gap) -> Problem:
    count = gap.last - gap.first + 1
    which = f"Nonces {gap.first} to {gap.last} are" if count > 1 else f"Nonce {gap.first} is"
    words = (
        f"{which} missing, of the seed whose commitment begins {gap.series[:_COMMITMENT_SHOWN]}."
    )
    facts = {
        "commitment": gap.series,
        "first": str(gap.first),
        "last": str(gap.last),
        "count": count,
    }
    return Problem(problem_id("sequence", source, gap.client_seed, facts), "gap", words, facts)
