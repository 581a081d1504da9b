"""Work out the stakes that a source leaves out, as far as the rules fix them."""

from domain.record import BoxRecord, HandRecord
from domain.rules import Ruleset


def fill_in_stakes(
    box: BoxRecord, rules: Ruleset, staked: int | None, with_insurance: bool
) -> None:
    """Give each hand its stake, and the insurance too if `with_insurance`.

    `staked` is their sum where the opening bet is not known either. Raises ValueError where the
    rules leave a stake open, or no opening bet gives that sum.
    """
    if box.insurance and rules.insurance == "from-bet":
        raise ValueError("insurance that is taken out of the bet needs each stake to be given")
    if with_insurance and rules.insure_for_less:
        raise ValueError("these rules allow insuring for less, so its stake has to be given")
    bets_on = [_bets_on(hand, number, rules) for number, hand in enumerate(box.hands, 1)]

    def insurance_on(bet: int) -> int:
        return (bet + (rules.rounding != "down")) // 2 if with_insurance else 0

    if staked is not None:
        about = 2 * staked // (2 * sum(bets_on) + with_insurance)
        fitting = [
            bet for bet in (about, about + 1) if sum(bets_on) * bet + insurance_on(bet) == staked
        ]
        if not fitting:
            parts = f"{sum(bets_on)}{' and a half' if with_insurance else ''}"
            raise ValueError(f"{box.currency.format(staked)} is not {parts} times an opening bet")
        box.bet = fitting[0]
    for hand, bets in zip(box.hands, bets_on, strict=True):
        hand.stake = bets * box.bet
    if box.insurance and with_insurance:
        box.insurance.stake = insurance_on(box.bet)
    box.stakes_derived = box.bet > 0 and (bets_on != [1] or with_insurance)


def _bets_on(hand: HandRecord, number: int, rules: Ruleset) -> int:
    """Return how many times the opening bet the hand carries."""
    if hand.decisions is None and len(hand.cards) == 3 and rules.double != "none":
        raise ValueError(f"hand {number} may have doubled, so it needs its actions or its stake")
    is_doubled = hand.chose("double")
    if is_doubled and rules.double_for_less:
        raise ValueError("these rules allow doubling for less, so each stake has to be given")
    return int(number == 1 or not rules.free_split) + is_doubled
