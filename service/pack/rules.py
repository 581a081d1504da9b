"""Find the rulesets that a pack's rounds were judged by, and write them out."""

import textwrap
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import tomli_w
from sqlalchemy import select

from domain.clauses import clauses
from domain.rules import Ruleset, digest_of
from domain.times import from_microseconds
from importers.rulesets.loading import settings_of
from journal.round_versions import each_round_version
from projections.rounds.tables import ROUNDS
from service.pack.request import PackRequest
from service.reports.downloads import Row
from service.reports.generate import Snapshot

_ROUNDS_PER_READ = 500


class Place(NamedTuple):
    """Where a ruleset was used."""

    digest: str
    source: str
    table: str
    own_rules: bool  # The audited file itself supplied the ruleset.


class Use(NamedTuple):
    rounds: int
    first_us: int
    last_us: int


def uses_of_rules(snapshot: Snapshot, request: PackRequest) -> dict[Place, Use]:
    """Return where and when each ruleset was used, in order of source, table and time.

    The views have only a ruleset's name, which several may share. So this reads the rounds.
    """
    uses: dict[Place, Use] = {}
    query = select(ROUNDS.c.stream, ROUNDS.c.at_us).where(*request.covers)
    for rows in snapshot.connection.execute(query).partitions(_ROUNDS_PER_READ):
        time_of = {row.stream: row.at_us for row in rows}
        for version in each_round_version(snapshot.journal, list(time_of)):
            opened, at_us = version.opened, time_of[version.stream]
            place = Place(opened.ruleset, opened.source, opened.table or "", opened.own_rules)
            rounds, first_us, last_us = uses.get(place, (0, at_us, at_us))
            uses[place] = Use(rounds + 1, min(first_us, at_us), max(last_us, at_us))
    order = sorted(uses, key=lambda place: (place.source, place.table, uses[place].first_us, place))
    return {place: uses[place] for place in order}


def rules_file(digest: str) -> str:
    return f"rules/{digest}.toml"


def use_rows(snapshot: Snapshot, request: PackRequest, uses: dict[Place, Use]) -> Iterator[Row]:
    """Yield a sheet of where and when each ruleset was used, with its header."""
    yield "source", "table", "first", "last", "rounds", "ruleset", "set_by_the_file", "digest"
    for place, (rounds, *times_us) in uses.items():
        first, last = (request.days.clock(from_microseconds(each)) for each in times_us)
        name, is_own = snapshot.journal.ruleset(place.digest).name, place.own_rules
        where = place.source, place.table, first, last
        yield *where, Decimal(rounds), name, "yes" if is_own else "no", place.digest


def ruleset_toml(rules: Ruleset) -> str:
    """Return a file that `cutcard rules` reads, headed by its digest and its clauses."""
    lines = [f"Digest: {digest_of(rules)}", ""]
    for key, clause in clauses(rules).items():
        # A user's own words must not be able to end a comment.
        text = "".join(each if each.isprintable() else " " for each in f"{key}: {clause}")
        lines += textwrap.wrap(text, 98, subsequent_indent="    ")
    comments = "".join(f"# {line}".rstrip() + "\n" for line in lines)
    return f"{comments}\n{tomli_w.dumps(settings_of(rules))}"
