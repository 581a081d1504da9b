"""Was the right money put on each box and hand?"""

from domain.rounds.record import BoxRecord
from replay.case import Case
from replay.referee.decisions import Play


def check_stakes(case: Case, box: BoxRecord, plays: list[Play]) -> None:
    if box.number > case.rules.boxes:
        message = f"A bet was taken on box {box.number}, and the last box is {case.rules.boxes}."
        case.report("play", "boxes", message, box)
    if box.stakes_derived:
        case.unchecked.add("stakes")
    if box.bet == 0:
        if not case.rules.zero_bets:
            case.report("stake", "limits", "The box was dealt in with no bet on it.", box)
    elif case.rules.min_bet is not None or case.rules.max_bet is not None:
        _check_limits(case, box)
    for play in plays:
        _check_hand_stake(case, box, play)


def _check_limits(case: Case, box: BoxRecord) -> None:
    smallest, largest = case.rules.min_bet, case.rules.max_bet
    bet = box.currency.to_major(box.bet)
    if smallest is not None and bet < smallest:
        message = f"The bet of {bet:f} is under the smallest bet, {smallest:f}."
        case.report("stake", "limits", message, box)
    elif largest is not None and bet > largest:
        message = f"The bet of {bet:f} is over the largest bet, {largest:f}."
        case.report("stake", "limits", message, box)


def _check_hand_stake(case: Case, box: BoxRecord, play: Play) -> None:
    bet, stake = case.bet_in_play(box), play.hand.stake
    free = case.is_free(play.number)
    undoubled = 0 if free else bet
    right = undoubled + bet if play.doubled else undoubled
    if stake == right or (play.doubled and case.is_price_of_a_double(stake - undoubled, bet)):
        return
    # A double that got no card may not have been charged yet. And twice a free hand's stake is
    # nothing, so a game may charge the bet for doubling it or not: the rules leave that open.
    if stake == undoubled and (free or (len(play.hand.cards) == 2 and not case.finished)):
        return
    if play.doubled:
        rule, what = "double", "A doubled hand"
    elif play.number > 1:
        rule, what = "split", "A free split hand" if free else "A split hand"
    elif bet != box.bet:
        rule, what = "insurance", "With insurance taken out of the bet, the hand"
    else:
        rule, what = "double", "A hand that was not doubled"
    money = box.currency.format
    due = money(right)
    if play.doubled and case.rules.double_for_less and bet:
        due = f"more than {money(undoubled)} and up to {due}"
    message = f"{what} should carry {due} on a bet of {money(box.bet)}, and carried {money(stake)}."
    case.report("stake", rule, message, box, play.number)
