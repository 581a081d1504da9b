"""What each hand was due, on the stakes as recorded."""

from functools import lru_cache
from typing import Literal

from domain.rounds.record import BoxRecord
from domain.rules import Charlie, Ties
from replay.arithmetic import half_of, returned_at
from replay.case import Case
from replay.referee.dealer import Standing
from replay.referee.decisions import Play
from replay.verdict import Settlement

Due = tuple[str, str, tuple[int, ...]]  # The clause, why, and the amounts that would be right.


def settle_hand(case: Case, box: BoxRecord, play: Play, dealer: Standing) -> Settlement:
    hand = play.hand
    rule, why, amounts = _due(case, box, play, dealer)
    presumed = hand.decisions is None and (play.surrendered or "even-money" in play.actions)
    if presumed and play.surrendered:
        why = "Half the stake came back, as after a surrender, but no decisions are recorded"
    elif presumed:
        why = "Twice the stake came back, as after even money, but no decisions are recorded"
    return Settlement(
        box.player,
        box.currency,
        box.number,
        play.number,
        "main",
        hand.stake,
        hand.paid,
        rule,
        why,
        amounts,
        presumed,
    )


def settle_together(box: BoxRecord, parts: list[Settlement], paid: int | None) -> Settlement:
    """One settlement for bets whose source knows only what they returned together."""
    sums = {0}
    for part in parts:
        sums = {so_far + amount for so_far in sums for amount in part.amounts}
    alone = parts[0] if len(parts) == 1 else None
    return Settlement(
        box.player,
        box.currency,
        box.number,
        alone.hand if alone else None,
        "main",
        sum(part.stake for part in parts),
        paid,
        alone.rule if alone else "payout",
        alone.why if alone else ". ".join(map(_part_in_words, parts)) + ". Together",
        tuple(sorted(sums)),
        any(part.presumed for part in parts),
    )


def pooled_if_level(box: BoxRecord, hands: list[Settlement]) -> list[Settlement]:
    """Where a blackjack takes one bet a box, it makes no odds which hand it is taken from."""
    for hand in hands:
        if hand.rule != "dealer_blackjack_takes":
            return hands
    if any(hand.is_wrong for hand in hands):
        pooled = settle_together(box, hands, sum(hand.paid or 0 for hand in hands))
        return hands if pooled.is_wrong else [pooled]
    return hands


def _part_in_words(part: Settlement) -> str:
    due = "" if part.due is None else f" ({part.currency.format(part.due)})"
    return f"{part.label.capitalize()}: {part.why[0].lower()}{part.why[1:]}{due}"


def _due(case: Case, box: BoxRecord, play: Play, dealer: Standing) -> Due:
    stake = play.hand.stake
    if box.number in case.unknowable:
        return "payout", "The box was not played by the rules", ()
    if play.total > 21:
        return "payout", f"Bust with {play.total}, the hand loses", (0,)
    if play.surrendered:
        return "surrender", "A surrender returns half the stake", (half_of(case.rules, stake),)
    if play.blackjack and "even-money" in play.actions:
        return _even_money(case, stake)
    if case.record.status == "void":
        return "void", "A void round returns the stake", (stake,)
    if play.blackjack:
        return _blackjack(case, stake)
    if play.charlie and case.rules.charlie:
        return _charlie(case, box, play, case.rules.charlie)
    if not case.finished:
        return "payout", "The round is still open", ()
    if dealer.total is None:
        return "payout", "The dealer stopped short of his rule", ()
    if case.dealer_blackjack:
        return _against_blackjack(case, box, play)
    return _against_total(case, box, play, dealer.total, dealer.overdrew)


def _blackjack(case: Case, stake: int) -> Due:
    odds = case.rules.blackjack_pays
    won = returned_at(case.rules, stake, odds)
    tied = stake if case.rules.ties == "push" else 0
    if case.dealer_blackjack is None:
        return (
            "payout",
            f"Blackjack pays {odds} unless the unseen hole card ties it",
            _either(tied, won),
        )
    if not case.dealer_blackjack:
        return "payout", f"Blackjack pays {odds}", (won,)
    result = "pushes" if case.rules.ties == "push" else "goes to the dealer"
    return "payout", f"Blackjack against blackjack {result}", (tied,)


def _even_money(case: Case, stake: int) -> Due:
    if case.record.status == "void":
        return "void", "A void round may settle even money or return it", _either(stake, 2 * stake)
    return "even_money", "Even money pays 1:1, whatever the dealer has", (2 * stake,)


def _charlie(case: Case, box: BoxRecord, play: Play, charlie: Charlie) -> Due:
    won = returned_at(case.rules, _winning_stake(case, box, play), charlie.pays)
    why = f"{charlie.cards} cards without a bust are a Charlie, which pays {charlie.pays}"
    if charlie.beats_blackjack or case.dealer_blackjack is False:
        return "charlie", why, (won,)
    rule, why_lost, lost = _against_blackjack(case, box, play)
    if case.dealer_blackjack is None:
        return "charlie", f"{why} unless the unseen hole card beats it", _either(*lost, won)
    if rule == "payout":
        return "charlie", "The dealer's blackjack beats a Charlie", lost
    return rule, why_lost, lost


def _either(*amounts: int) -> tuple[int, ...]:
    return tuple(sorted(set(amounts)))


def _winning_stake(case: Case, box: BoxRecord, play: Play) -> int:
    """Return the stake that a win is paid on. A free split hand wins as if it carried the bet."""
    stake = play.hand.stake
    if not case.is_free(play.number):
        return stake
    return stake + case.bet_in_play(box) if play.doubled else max(stake, case.bet_in_play(box))


def _against_blackjack(case: Case, box: BoxRecord, play: Play) -> Due:
    if case.rules.dealer_blackjack_takes == "all":
        return "payout", f"The dealer's blackjack beats {play.total}", (0,)
    taken = case.bet_in_play(box) if play.number == 1 else 0
    why = "The dealer's blackjack takes only the opening bet"
    return "dealer_blackjack_takes", why, (max(play.hand.stake - taken, 0),)


def _against_total(case: Case, box: BoxRecord, play: Play, dealer: int, overdrew: bool) -> Due:
    stake = play.hand.stake
    result, why = _showdown(play.total, dealer, overdrew, case.rules.ties)
    if result != "win":
        return "payout", why, (stake if result == "push" else 0,)
    if case.is_free(play.number):
        why = f"{why}, and a free split hand wins as if it carried the bet"
        return "payout", why, (2 * _winning_stake(case, box, play),)
    is_plain_21 = play.total == 21 and len(play.hand.cards) == 2
    plain = " (21 after a split is not blackjack)" if is_plain_21 else ""
    return "payout", f"{why}{plain}, and a win pays 1:1", (2 * stake,)


@lru_cache(maxsize=2048)
def _showdown(
    total: int, dealer: int, overdrew: bool, ties: Ties
) -> tuple[Literal["win", "push", "loss"], str]:
    against = (
        f"the {dealer} that the dealer had to stop on" if overdrew else f"the dealer's {dealer}"
    )
    if total == dealer:
        if ties == "push":
            return "push", f"{total} ties {against}, which is a push"
        return "loss", f"{total} ties {against}, and the dealer wins ties"
    if total < dealer <= 21:
        return "loss", f"{total} loses to {against}"
    return "win", f"The dealer bust with {dealer}" if dealer > 21 else f"{total} beats {against}"
