"""Was each hand played as the rules allow, and do its decisions explain its cards?"""

from msgspec import Struct

from domain.events import Action
from domain.rounds.record import BoxRecord, HandRecord
from domain.rules import Ruleset
from domain.scoring import VALUE, count, is_two_card_21, total_in_words
from replay.arithmetic import half_of
from replay.case import Case

Breach = tuple[str, str]  # The clause, and what happened.

_DID = {
    "hit": "hit",
    "double": "doubled",
    "split": "split",
    "surrender": "surrendered",
    "even-money": "took even money",
}
_HAD = _DID | {"stand": "stood", "even-money": "taken even money"}
# The decisions that end a hand, and their clauses.
_ENDINGS = {
    "stand": "turn",
    "double": "double",
    "surrender": "surrender",
    "even-money": "even_money",
}


class Play(Struct, gc=False):
    """A hand as the referee reads it."""

    number: int
    hand: HandRecord
    actions: list[Action]
    total: int
    soft: bool
    split: bool
    blackjack: bool
    doubled: bool
    surrendered: bool
    charlie: bool = False


def read_play(case: Case, box: BoxRecord) -> list[Play]:
    """Read a box's hands, and report any decision that the rules did not offer."""
    hands = len(box.hands)
    plays: list[Play] = []
    for hand in box.hands:
        number, actions = len(plays) + 1, []
        if hand.decisions is None:
            case.unchecked.add("actions")
            actions = _implied_actions(case, box, number)
        else:
            for decision in hand.decisions:
                actions.append(decision.action)
        total, soft = count(hand.cards)
        blackjack = total == 21 and hands == 1 and len(hand.cards) == 2
        doubled, surrendered = "double" in actions, "surrender" in actions
        play = Play(number, hand, actions, total, soft, hands > 1, blackjack, doubled, surrendered)
        play.charlie = case.is_charlie(len(hand.cards), total)
        plays.append(play)
    if (hands > 1 or "split" in plays[0].actions) and (breach := _check_splits(case, plays)):
        _report(case, box, None, breach)
    for play in plays:
        if breach := _check_hand(case, play):
            _report(case, box, play.number, breach)
    return plays


def _report(case: Case, box: BoxRecord, hand: int | None, breach: Breach) -> None:
    case.report("play", *breach, box, hand)
    case.unknowable.add(box.number)


def _implied_actions(case: Case, box: BoxRecord, number: int) -> list[Action]:
    """The decisions that the cards and money of an unlogged hand point to."""
    hand, bet, rules = box.hands[number - 1], case.bet_in_play(box), case.rules
    free = case.is_free(number)
    draws = len(hand.cards) - 2
    # A free hand that may not double, and carries the bet, was charged for its split.
    added = hand.stake - (0 if free else bet)
    raised = case.is_price_of_a_double(added, bet) and (rules.double_after_split or not free)
    if raised and (draws == 1 or (draws == 0 and not case.finished)):
        return ["double"]
    paid = box.paid if hand.paid is None else hand.paid
    may_surrender = rules.surrender == "late" and len(box.hands) == 1 and not case.ended_at_peek
    unplayed = draws == 0 and not is_two_card_21(hand.cards)
    refunded = case.record.status == "void" and paid == hand.stake
    if may_surrender and unplayed and paid == half_of(rules, hand.stake) and not refunded:
        return ["surrender"]
    if paid == 2 * hand.stake > 0 and not case.why_no_even_money(hand.cards, len(box.hands) > 1):
        return ["even-money"]
    return ["hit"] * draws


def _check_splits(case: Case, plays: list[Play]) -> Breach | None:
    rules = case.rules
    if case.ended_at_peek:
        return "peek", "The box split, but the dealer's blackjack had already ended the round."
    firsts = [play.hand.cards[0] for play in plays if play.hand.cards]
    if len(firsts) < len(plays):
        return "split", "A split hand has no card."
    listed = 1
    logged = True
    for play in plays:
        if logged and play.number > listed:
            return "split", f"No split before hand {play.number} explains that hand."
        logged = logged and play.hand.decisions is not None
        # A hand 1 that gives no decisions was still split at least once.
        listed += 1 if play.number == 1 and not logged else play.actions.count("split")
    if listed > len(plays) and not case.finished:
        # A round can stop between the decision and the dealer's parting the cards.
        firsts += [p.hand.cards[1] for p in plays if _awaits_split(p)][-1:]
    if listed > len(firsts):
        return "split", f"The splits listed make {listed} hands, but the box has {len(plays)}."
    return check_split_cards(rules, firsts)


def _awaits_split(play: Play) -> bool:
    return play.actions[-1:] == ["split"] and len(play.hand.cards) == 2


def check_split_cards(rules: Ruleset, firsts: list[str]) -> Breach | None:
    if len(firsts) > rules.max_hands:
        return "split", f"The box split to {len(firsts)} hands, and the most is {rules.max_hands}."
    ranks = {card[0] for card in firsts} - {"X"} if rules.split == "rank" else ()
    if len({VALUE[card[0]] for card in firsts}) > 1 or len(ranks) > 1:
        return "split", f"{' and '.join(firsts)} were split, but differ in {rules.split}."
    if firsts[0][0] == "A" and len(firsts) > 2 and not rules.resplit_aces:
        return "split", "Aces were split again, and may be split only once."
    return None


def _check_hand(case: Case, play: Play) -> Breach | None:
    cards = play.hand.cards
    actions = play.actions
    while actions and actions[0] == "split":
        actions = actions[1:]
    if len(cards) < 2:
        if actions or case.finished:
            return "deal", f"The hand was played with {_cards(len(cards))}, and two come first."
        return None
    held = 2
    last: Action | None = None
    for action in actions:
        if held > len(cards):
            return _unexplained(play)
        if breach := check_decision(case, play, action, last, held):
            return breach
        held += action in ("hit", "double")
        last = action
    # An unfinished round may still be waiting for the card that its last decision asked for.
    if held < len(cards) or (held > len(cards) and case.finished):
        return _unexplained(play)
    if (
        case.witnessed
        and case.finished
        and last not in _ENDINGS
        and not _moves_on(case, play, held)
    ):
        return "turn", f"Play moved on from {total_in_words(cards)} without a decision."
    return None


def check_decision(
    case: Case, play: Play, action: Action, last: Action | None, held: int
) -> Breach | None:
    cards = play.hand.cards
    total, soft = (play.total, play.soft) if held == len(cards) else count(cards[:held])
    if action == "stand":
        if last == "stand":
            return "turn", "The hand stood after it had already stood."
        if case.witnessed and (last in _ENDINGS or total >= 21 or case.ended_at_peek):
            return "turn", "The hand stood after play had moved on."
        return None
    did = _DID[action]
    if last in _ENDINGS:
        return _ENDINGS[last], f"The hand {did} after it had {_HAD[last]}."
    if action == "even-money":
        why_not = case.why_no_even_money(cards[:held], play.split)
        return ("even_money", f"The hand {did}, but {why_not}.") if why_not else None
    if case.ended_at_peek:
        return "peek", f"The hand {did}, but the dealer's blackjack had already ended the round."
    if total >= 21 and not _plays_on_21(case, play, held):
        return "turn", f"The hand {did} on {total}, where play moves on by itself."
    if case.is_charlie(held, total):
        return "charlie", f"The hand {did} on {held} cards, where a Charlie stops."
    if action != "hit" and held > 2:
        return action, f"The hand {did} on {held} cards, and may do so only on its first two."
    if action == "surrender":
        if case.rules.surrender == "none":
            return action, f"The hand {did}, but this game has no surrender."
        return (action, f"The hand {did} after a split.") if play.split else None
    if _is_locked_ace(case, play):
        return "split", f"The hand {did} on a split ace, which gets one card only."
    return _check_double(case, play, total, soft) if action == "double" else None


def _check_double(case: Case, play: Play, total: int, soft: bool) -> Breach | None:
    allowed = case.rules.double
    if allowed == "none":
        return "double", "The hand doubled, but this game has no doubling."
    if play.split and not case.rules.double_after_split:
        return "double", "The hand doubled after a split, which this game does not allow."
    if allowed == "any-two":
        return None
    lowest, highest = map(int, allowed.split("-"))
    if soft or not lowest <= total <= highest:
        on = f"{'soft' if soft else 'hard'} {total}"
        return "double", f"The hand doubled on {on}, and may double only on a hard {allowed}."
    return None


def _plays_on_21(case: Case, play: Play, held: int) -> bool:
    return case.rules.play_split_21 and play.split and held == 2


def _is_locked_ace(case: Case, play: Play) -> bool:
    return play.split and play.hand.cards[0][0] == "A" and not case.rules.hit_split_aces


def _moves_on(case: Case, play: Play, held: int) -> bool:
    return play.total >= 21 or case.ended_at_peek or (held == 2 and _is_locked_ace(case, play))


def is_over(case: Case, play: Play, hands: int) -> bool:
    """The hand, one of so many on its box, has nothing left to decide or to be dealt."""
    cards = play.hand.cards
    if len(cards) < 2 + play.actions.count("hit") + play.doubled:
        return False
    if play.charlie or any(action in _ENDINGS for action in play.actions):
        return True
    if play.total >= 21 and not _plays_on_21(case, play, len(cards)):
        return True
    may_resplit = cards[1][0] == "A" and case.rules.resplit_aces and hands < case.rules.max_hands
    return _is_locked_ace(case, play) and not may_resplit


def _unexplained(play: Play) -> Breach:
    explained = 2 + play.actions.count("hit") + play.actions.count("double")
    return (
        "double" if play.doubled else "turn",
        f"The hand has {len(play.hand.cards)} cards, but its decisions explain {explained}.",
    )


def _cards(number: int) -> str:
    return "one card" if number else "no cards"
