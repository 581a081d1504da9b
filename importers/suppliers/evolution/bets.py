"""Sort a participant's bets by seat, and write each seat's money as round history.

Every bet's money is kept. One that is not understood goes under `other_bets`, by its code.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Literal, NamedTuple

from domain.cards import Card
from domain.money import currency_named
from domain.rounds.record import Unknown
from importers.history.fast_load import Data
from importers.suppliers.evolution.hands import Play
from importers.suppliers.evolution.schema import as_object, as_word

Role = Literal["main", "double", "split", "insurance", "other"]

_ROLES: dict[str, Role] = {
    "Play": "main",
    "BetBehindPlay": "main",
    "Main": "main",
    "PlayLightning": "main",
    "DoubleDown": "double",
    "Split": "split",
    "Insurance": "insurance",
}
_CODE = re.compile(r"[A-Z]*BJ_([A-Za-z]+?)(Seat[1-7])?")
_SEAT = re.compile(r"Seat([1-7])(?![0-9])")
# A code with one of these may change what the main bet is due, so it is no mere side bet.
_NO_SIDE_BET = re.compile(
    "main|play(?!er)|behind|double|triple|quad|split|insur|even|cash|surrender|buy|free|refund",
    re.IGNORECASE,
)
# A participant's flags for a seat, each with the bet that it stands for.
_FLAGS: dict[str, Role] = {"doubleDown": "double", "splitHand": "split", "insurance": "insurance"}


class Bet(NamedTuple):
    code: str
    stake: Decimal
    paid: Decimal

    @property
    def role(self) -> Role:
        parts = _CODE.fullmatch(self.code)
        return _ROLES.get(parts[1], "other") if parts else "other"

    @property
    def seat(self) -> int | None:
        return int(found[1]) if (found := _SEAT.search(self.code)) else None

    @property
    def is_behind(self) -> bool:
        return "BetBehind" in self.code


class Spot(NamedTuple):
    """Where a player has money: on a seat, or behind it."""

    seat: int
    is_behind: bool


@dataclass
class Bettor:
    """One player's bets on one spot, or in all."""

    player: str
    currency: str
    bets: list[Bet] = field(default_factory=list)
    flags: Data = field(default_factory=dict)  # The participant's `seats`.
    unknown: set[Unknown] = field(default_factory=set)

    def with_role(self, role: Role) -> list[Bet]:
        return [bet for bet in self.bets if bet.role == role]

    def by_spot(self) -> dict[Spot | None, "Bettor"]:
        """Share the bets out among the spots of the main bets. Those left over go under None."""
        mains = sorted(self.with_role("main"))
        spots = dict.fromkeys(Spot(bet.seat, bet.is_behind) for bet in mains if bet.seat)
        shared_out: dict[Spot | None, Bettor] = {}
        for bet in self.bets:
            fitting = [spot for spot in spots if bet.seat in (spot.seat, None)]
            spot = min(fitting, key=lambda spot: spot.is_behind != bet.is_behind, default=None)
            if spot not in shared_out:
                shared_out[spot] = Bettor(self.player, self.currency, unknown=set(self.unknown))
            shared_out[spot].bets.append(bet)
        for spot, bettor in shared_out.items():
            if spot is None:
                bettor.unknown |= {Unknown("bet", bet.code) for bet in bettor.bets}
                continue
            bettor.unknown |= set(_doubts_from_flags(self, spot.seat))
        # With no main bet on its seat, a bet may belong to any of the player's hands.
        for bet in self.bets:
            if Spot(bet.seat or 0, bet.is_behind) not in spots and bet.role != "other":
                for spot, bettor in shared_out.items():
                    if spot and bet.seat in (spot.seat, None):
                        bettor.unknown.add(Unknown("bet", bet.code))
        return shared_out


def _doubts_from_flags(participant: Bettor, seat: int) -> Iterator[Unknown]:
    """Yield each of the participant's flags for the seat that the bets do not bear out."""
    bets = [bet for bet in participant.bets if bet.seat == seat]
    expected = {flag: any(bet.role == role for bet in bets) for flag, role in _FLAGS.items()}
    expected["betBehind"] = any(bet.is_behind for bet in bets)
    for flag, value in as_object(participant.flags.get(f"Seat{seat}")).items():
        if isinstance(value, bool) and value != expected.get(flag, False):
            changes_cards = value and flag not in ("insurance", "betBehind", "doubleDown")
            yield Unknown("form" if changes_cards else "bet", as_word(flag))


def doubts_about(bettor: Bettor, play: Play, dealer: list[Card], is_behind: bool) -> set[Unknown]:
    """Return whatever keeps these bets from being judged against these hands."""
    doubts = set(bettor.unknown)
    mains = bettor.with_role("main")
    if not mains:
        return doubts | {Unknown("bet", bet.code) for bet in bettor.bets}
    for bet in (*mains[1:], *bettor.with_role("insurance")[1:]):
        doubts.add(Unknown("bet", bet.code))
    for bet in bettor.bets:
        if not bet.stake or (bet.role == "other" and _NO_SIDE_BET.search(bet.code)):
            doubts.add(Unknown("bet", bet.code))
    if not play.unknown:
        doubts |= set(_doubts_about_added_stakes(bettor, play, is_behind))
    if play.was_insured and not (is_behind or bettor.with_role("insurance")):
        doubts.add(Unknown("bet", "insuranceOutcome without a bet"))
    if play.is_blackjack and _may_be_rounded_otherwise(bettor, mains[0]):
        doubts.add(Unknown("bet", f"{mains[0].code} with further decimals"))
    shows_an_ace = [card[0] == "A" for card in dealer[:2]]
    if bettor.with_role("insurance") and shows_an_ace == [False, True]:
        doubts.add(Unknown("form", "insurance with the dealer's ace second"))
    if play.is_blackjack and shows_an_ace[:1] == [True] and mains[0].paid == 2 * mains[0].stake:
        doubts.add(Unknown("decision", "even money"))
    return doubts


def _doubts_about_added_stakes(bettor: Bettor, play: Play, is_behind: bool) -> Iterator[Unknown]:
    """Each double and split should have its own bet. How a bet behind follows one is not known."""
    decisions: tuple[tuple[Role, str], ...] = ("double", "DoubleDown"), ("split", "Split")
    for role, decision in decisions:
        bets, times = bettor.with_role(role), len(play.hands_that_chose(role))
        if len(bets) > times:
            yield Unknown("form" if role == "split" and not is_behind else "bet", bets[0].code)
        elif is_behind and times:
            yield Unknown("bet", f"{bettor.with_role('main')[0].code} after {decision}")
        elif len(bets) < times:
            yield Unknown("bet", f"{decision} without a bet")


def _may_be_rounded_otherwise(bettor: Bettor, blackjack: Bet) -> bool:
    """Whether the bets need extra decimals, and a blackjack was paid in the usual ones."""
    usual = _usual_digits(bettor.currency)
    off_by = abs(blackjack.paid - blackjack.stake * Decimal("2.5"))
    return _digits_for(bettor) > usual and 0 < off_by < Decimal(1).scaleb(-usual)


def money_of(bettor: Bettor, play: Play) -> Data:
    """Return the keys of a box, or of a bet behind, that hold the player and the money."""
    stakes, paid = [Decimal(0)] * len(play.hands), Decimal(0)
    money: Data = {"bet": 0, "other_bets": []}
    # The hands that each kind of bet may still go on.
    free: dict[Role, list[int]] = {
        "main": [0],
        "split": list(range(1, len(play.hands))),
        "double": play.hands_that_chose("double"),
    }
    for bet in sorted(bettor.bets, key=lambda bet: bet.code):
        if free.get(bet.role):
            stakes[free[bet.role].pop(0)] += bet.stake
            paid += bet.paid  # How a seat's payout is divided among its bets is a guess.
            if bet.role == "main":
                money["bet"] = bet.stake
        elif bet.role == "insurance" and "insurance" not in money:
            money["insurance"] = {"stake": bet.stake, "paid": bet.paid}
        else:
            money["other_bets"].append({"name": bet.code, "stake": bet.stake, "paid": bet.paid})
    insurance = money.get("insurance")
    if insurance and not insurance["paid"] and paid >= 3 * insurance["stake"]:
        # Insurance that won may have been paid on the main bet's row.
        money |= {"insurance": {"stake": insurance["stake"]}, "paid_includes_insurance": True}
    return money | {
        "player": bettor.player,
        "currency": bettor.currency,
        "currency_digits": _digits_for(bettor),
        "hands": [{"stake": stake} for stake in stakes],
        "paid": paid,
    }


def _usual_digits(currency: str) -> int:
    try:
        return currency_named(currency).digits
    except ValueError:
        return 2


def _digits_for(bettor: Bettor) -> int:
    """Return the currency's usual decimals, or more if an amount needs them, as 12.5 yen does."""
    usual = _usual_digits(bettor.currency)
    amounts = (amount for bet in bettor.bets for amount in (bet.stake, bet.paid))
    needed = max(-int(amount.as_tuple().exponent) for amount in amounts)
    return usual if needed <= usual else max(needed, 2)
