"""Work out the stakes that a source leaves out, as far as the rules fix them."""

from domain.rounds.free_bets import doubles_with_a_free_bet, is_split_with_a_free_bet
from domain.rounds.record import BoxRecord
from domain.rules import Ruleset


def fill_in_stakes(
    box: BoxRecord, rules: Ruleset, staked: int | None, *, of_hands: bool, of_insurance: bool
) -> None:
    """Give the hands their stakes, or the insurance its stake, or both.

    `staked` is their sum, if the opening bet is not known either. Raises ValueError where the
    rules leave a stake open, or no opening bet gives that sum.
    """
    if box.insurance and rules.insurance == "from-bet":
        raise ValueError("insurance that is taken out of the bet needs each stake to be given")
    if of_insurance and rules.insure_for_less:
        raise ValueError("these rules allow insuring for less, so its stake has to be given")
    hands = box.hands if of_hands else []
    multiples = [_bet_multiple(box, number, rules) for number in range(1, len(hands) + 1)]

    def insurance_on(bet: int) -> int:
        return (bet + (rules.rounding != "down")) // 2 if of_insurance else 0

    if staked is not None:
        bets = sum(multiples)
        lowest = 2 * staked // (2 * bets + of_insurance)  # Insurance counts as half a bet.
        fitting = [bet for bet in (lowest, lowest + 1) if bets * bet + insurance_on(bet) == staked]
        if not fitting:
            parts = f"{bets}{' and a half' if of_insurance else ''}"
            raise ValueError(f"{box.currency.format(staked)} is not {parts} times an opening bet")
        box.bet = fitting[0]
    for hand, bets in zip(hands, multiples, strict=True):
        hand.stake = bets * box.bet
    if box.insurance and of_insurance:
        box.insurance.stake = insurance_on(box.bet)
    box.stakes_derived = box.bet > 0 and (multiples != [1] or of_insurance)


def fill_in_least_stakes(
    box: BoxRecord, staked: int | None, *, of_hands: bool, of_insurance: bool
) -> None:
    """Give stakes to a box that is not understood, so that the rules cannot divide them.

    A sum stays whole, on the first hand. Otherwise each hand gets the bet, twice if it is known
    to have doubled, and insurance half of it. An unknown word may have cost more.
    """
    if staked is not None:
        box.bet = box.hands[0].stake = staked
        box.stakes_derived = False  # Their total is the source's own.
    else:
        for hand in box.hands if of_hands else ():
            hand.stake = box.bet * (1 + hand.chose("double"))
        if box.insurance and of_insurance:
            box.insurance.stake = box.bet // 2
        box.stakes_derived = box.bet > 0


def _bet_multiple(box: BoxRecord, number: int, rules: Ruleset) -> int:
    """Return how many times the opening bet the hand carries."""
    hand = box.hands[number - 1]
    if hand.decisions is None and len(hand.cards) == 3 and rules.double != "none":
        raise ValueError(f"hand {number} may have doubled, so it needs its actions or its stake")
    is_doubled = hand.chose("double") and not doubles_with_a_free_bet(rules, hand)
    if is_doubled and rules.double_for_less:
        raise ValueError("these rules allow doubling for less, so each stake has to be given")
    is_free = number > 1 and (rules.free_split or is_split_with_a_free_bet(rules, box))
    return int(not is_free) + is_doubled
