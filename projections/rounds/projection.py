"""Write each round with its verdict and debts, and keep the counts of rounds."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from sqlalchemy import select

from domain.postings import PAID, PLAYER, Postings
from projections.db.bulk import delete_at, insert_rows, rows_where
from projections.db.columns import AnyRow, as_json, as_total
from projections.db.rollups import QUARTER, Rollup
from projections.db.tags import key_of_tags
from projections.projection import Projection
from projections.results import Results, RoundPlace
from projections.rounds.coverage_writer import (
    TaggedStake,
    money_of,
    tagged_stakes_of,
    write_coverage,
)
from projections.rounds.numbers import write_nonces, write_round_numbers
from projections.rounds.played import write_played
from projections.rounds.tables import (
    DEBTS,
    FILTER_CHOICES,
    MAX_STAKED,
    METADATA,
    RETRACTED,
    ROUND_COUNTS,
    ROUNDS,
    TAG_SETS,
)
from replay.judging import JudgedRound

_index_of = ROUNDS.c.keys().index
_AT_US, _TAGS = _index_of("at_us"), _index_of("tags")
_COUNTED_BY = itemgetter(
    *map(
        _index_of,
        ("book", "source", "verdict", "status", "unchecked", "table_name", "ruleset", "tags"),
    )
)


class RoundsProjection(Projection):
    name = "rounds"
    version = 5
    metadata = METADATA

    def take_results(self, results: Results) -> None:
        connection = self.connection
        rounds = [_row_of(judged, results.places[judged.position]) for judged in results.judged]
        debts = [
            (judged.position, number, debt.player, *debt.currency, as_total(debt.amount))
            for judged in results.judged
            if judged.findings
            for number, debt in enumerate(judged.verdict.debts)
        ]
        retracted = [
            (
                version.position,
                version.stream,
                version.opened.round,
                version.opened.source,
            )
            for version in results.retracted
        ]
        added = {judged.position: judged for judged in results.added}
        replaced = [*results.replaced, *added]
        old = list(rows_where(connection, select(ROUNDS), ROUNDS.c.position, replaced))
        rounds += (_with_players(row, added[row.position]) for row in old if row.position in added)
        self._count(old, rounds)
        for write in write_coverage, write_played, write_round_numbers:
            write(connection, old, rounds)
        write_nonces(connection, results)
        delete_at(connection, ROUNDS, added)
        for table, rows in (ROUNDS, rounds), (DEBTS, debts), (RETRACTED, retracted):
            delete_at(connection, table, results.replaced)
            insert_rows(connection, table, rows)

    def _count(self, old: Sequence[Sequence[Any]], new: Sequence[Sequence[Any]]) -> None:
        counts = Rollup(self.connection, ROUND_COUNTS)
        choices = Rollup(self.connection, FILTER_CHOICES)
        tag_sets = Rollup(self.connection, TAG_SETS)
        for sign, rows in (-1, old), (1, new):
            groups = Counter((row[_AT_US] // QUARTER, _COUNTED_BY(row)) for row in rows)
            for (quarter, group), rounds in groups.items():
                book, source, verdict, status, unchecked, table, ruleset, tags = group
                key = book, source, verdict, status, int("wallet" not in unchecked), tags
                counts.add_at(quarter * QUARTER, key, sign * rounds)
                choices.add((source, table or "", ruleset), sign * rounds)
            for row in filter(itemgetter(_TAGS), rows):
                for tags in {stake[0] for stake in tagged_stakes_of(row)}:
                    tag_sets.add((row[_TAGS], tags), sign)
        for rollup in counts, choices, tag_sets:
            rollup.write()


def _row_of(judged: JudgedRound, place: RoundPlace) -> tuple[Any, ...]:
    opened, verdict = judged.opened, judged.verdict
    currency, digits, staked, stakes, paid = _money_columns(judged.postings)
    return (
        judged.position,
        judged.stream,
        opened.round,
        opened.source,
        opened.book,
        opened.origin.import_id if opened.origin else None,
        verdict.ruleset,
        opened.table,
        opened.shoe,
        judged.at_us if judged.record.time else None,
        judged.record.status,
        verdict.outcome,
        " ".join(verdict.unchecked),
        judged.event_count,
        judged.at_us,
        currency,
        digits,
        staked,
        place.lent_by,
        place.ended_at,
        as_json(verdict.reasons) if verdict.reasons else None,
        stakes,
        int(judged.record.is_partial and not judged.has_only_private_findings),
        paid,
        *(_tag_columns(judged) if judged.record.tags else ("", None)),
    )


def _with_players(row: AnyRow, added: JudgedRound) -> tuple[Any, ...]:
    """Return a round's row with the stakes and the events of more players."""
    money = _money_columns(added.postings, before=row)
    changes = dict(zip(("currency", "digits", "staked", "stakes", "paid"), money, strict=True))
    changes["tags"], changes["tagged_stakes"] = _tag_columns(added, before=row)
    return tuple((row._asdict() | changes | {"events": row.events + added.event_count}).values())


def _tag_columns(judged: JudgedRound, before: AnyRow | None = None) -> tuple[str, str | None]:
    """Return the columns `tags` and `tagged_stakes`."""
    tags = judged.record.tags
    earlier = tagged_stakes_of(before) if before and money_of(before) else ()
    stakes = Counter({stake[:3]: stake[3] for stake in earlier})
    for ((_, player, code, digits), _, _), amounts in judged.postings.items():
        stakes[tags.get(player, ""), code, digits] += amounts[PAID] - amounts[PLAYER]
    if not stakes:  # It has cards only.
        return before.tags if before else tags.get("", ""), None
    texts = {text for text, _, _ in stakes}
    listed: list[TaggedStake] = [(*key, stakes[key]) for key in sorted(stakes)]
    return key_of_tags(texts), as_json(listed) if len(texts) > 1 else None


def _money_columns(
    postings: Postings, before: AnyRow | None = None
) -> tuple[str | None, int | None, int | None, str | None, str]:
    """Return the columns `currency`, `digits`, `staked`, `stakes` and `paid`."""
    stakes: dict[tuple[str, int], int] = {}
    payments: dict[tuple[str, int], int] = {}
    for code, digits, staked, paid in () if before is None else money_of(before):
        stakes[code, digits], payments[code, digits] = staked, paid
    for (holder, _, _), amounts in postings.items():
        currency = holder[2:]
        stakes[currency] = stakes.get(currency, 0) + amounts[PAID] - amounts[PLAYER]
        payments[currency] = payments.get(currency, 0) + amounts[PAID]
    if len(stakes) != 1:
        several = as_json([(*key, stakes[key]) for key in sorted(stakes)])
        return None, None, None, several, " ".join(str(payments[key]) for key in sorted(stakes))
    ((currency, staked),) = stakes.items()
    if staked > MAX_STAKED:
        return *currency, MAX_STAKED, as_json([(*currency, staked)]), str(payments[currency])
    return *currency, staked, None, str(payments[currency])
