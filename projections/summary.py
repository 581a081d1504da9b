"""How a set of rounds came out: verdicts, findings by kind, and who is owed what."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct
from sqlalchemy import Connection, distinct, func, select

from domain.money import Currency
from projections import tables as t
from projections.selection import in_scope


class Summary(Struct):
    verdicts: Counter[str]
    rulesets: Counter[str]
    unchecked: Counter[str]
    kinds: dict[str, tuple[int, int]]  # Rounds, and findings in them.

    @property
    def rounds(self) -> int:
        return self.verdicts.total()


class Owed(Struct):
    """One player's rounds in one book and currency. Under- and overpayments are not netted."""

    book: str
    currency: Currency
    player: str
    underpaid: int = 0
    overpaid: int = 0
    unknown_rounds: int = 0


def summarise(connection: Connection, selected: bool = False) -> Summary:
    summary = Summary(Counter(), Counter(), Counter(), {})
    groups = t.rounds.c.verdict, t.rounds.c.ruleset, t.rounds.c.unchecked
    query = select(*groups, func.count()).where(in_scope(selected)).group_by(*groups)
    for verdict, ruleset, unchecked, rounds in connection.execute(query):
        summary.verdicts[verdict] += rounds
        summary.rulesets[ruleset] += rounds
        summary.unchecked.update(dict.fromkeys(unchecked.split(), rounds))
    kinds = (
        select(t.findings.c.kind, func.count(distinct(t.findings.c.position)), func.count())
        .join(t.rounds, t.rounds.c.position == t.findings.c.position)
        .where(in_scope(selected))
        .group_by(t.findings.c.kind)
    )
    summary.kinds = {kind: (rounds, found) for kind, rounds, found in connection.execute(kinds)}
    return summary


def money_owed(connection: Connection, selected: bool = False) -> Iterator[Owed]:
    """By book, currency and player."""
    whose = t.rounds.c.book, t.debts.c.currency, t.debts.c.digits, t.debts.c.player
    query = (
        select(*whose, t.debts.c.amount)
        .join(t.rounds, t.rounds.c.position == t.debts.c.position)
        .where(in_scope(selected))
        .order_by(*whose)
    )
    for (book, code, digits, player), rows in groupby(connection.execute(query), lambda r: r[:4]):
        owed = Owed(book, Currency(code, digits), player)
        for *_, amount in rows:
            if amount is None:
                owed.unknown_rounds += 1
            elif amount > 0:
                owed.underpaid += amount
            else:
                owed.overpaid -= amount
        yield owed
