"""Side bets. A kind says which outcomes the cards make, and a ruleset says what each one pays."""

from functools import cache
from typing import NamedTuple

from domain.errors import DamagedJournalError
from domain.plugins import plugins_in
from domain.rules import Odds, SideBet, odds_value
from domain.side_bets.kind import Deal, Kind


class Win(NamedTuple):
    outcome: str
    odds: Odds


@cache
def all_kinds() -> dict[str, Kind]:
    """Return every kind of side bet, by name."""
    return plugins_in("domain.side_bets.kinds", "KIND")


def kind_of(bet: SideBet) -> Kind:
    if bet.kind not in all_kinds():
        raise DamagedJournalError(
            f"The side bet {bet.name} is of the kind {bet.kind!r}, which this release does not "
            "know. If a newer release wrote it, upgrade Cutcard."
        )
    return all_kinds()[bet.kind]


def best_win(bet: SideBet, made: frozenset[str]) -> Win | None:
    """Return the best-paid outcome that was made and is in the paytable, with its odds."""
    pays = dict(bet.pays)
    paid = [outcome for outcome in kind_of(bet).outcomes if outcome in made and outcome in pays]
    best = max(paid, key=lambda outcome: odds_value(pays[outcome]), default=None)
    return None if best is None else Win(best, pays[best])


def win_on(bet: SideBet, deal: Deal) -> Win | None:
    """Return the outcome that the bet wins on this deal, with its odds."""
    return best_win(bet, frozenset(kind_of(bet).outcomes_made(deal)))
