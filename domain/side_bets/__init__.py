"""Side bets. A kind says which outcomes the cards make, and a ruleset says what each one pays."""

from functools import cache

from domain.errors import DamagedJournalError
from domain.plugins import plugins_in
from domain.rules import Odds, SideBet, odds_value
from domain.side_bets.kind import Deal, Kind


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


def best_win(bet: SideBet, made: frozenset[str]) -> tuple[str, Odds] | None:
    """Return the best-paid outcome that was made and is in the paytable, with its odds."""
    pays = dict(bet.pays)
    wins = [(name, pays[name]) for name in kind_of(bet).outcomes if name in made and name in pays]
    return max(wins, key=lambda win: odds_value(win[1]), default=None)


def win_on(bet: SideBet, deal: Deal) -> tuple[str, Odds] | None:
    """Return the outcome that the bet wins on this deal, with its odds."""
    return best_win(bet, frozenset(kind_of(bet).outcomes_made(deal)))
