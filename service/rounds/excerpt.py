"""Choose what a page or a terminal shows of a round, which may have thousands of players."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

from domain.money import subtotals
from domain.rounds.record import BoxRecord
from domain.scoring import total_in_words
from domain.words import counted
from replay.findings.claims import players_concerned
from replay.referee.steps import Step
from replay.verdict import Finding, Settlement
from service.rounds.replay import Replay, Unrecorded

PLAYERS_PER_PAGE = 20
MAX_BOXES_SHOWN = 12
MAX_WAYS_SHOWN = 12


class _OfAPlayer(Protocol):
    @property
    def player(self) -> str: ...


_Item = TypeVar("_Item", bound=_OfAPlayer)


class Breach(NamedTuple):
    """All of a round's findings of one kind on one clause."""

    kind: str
    rule: str
    findings: int
    player: str | None  # The first whom they name.


class Excerpt:
    """One page of a round's players, with their bets, findings and steps.

    The player who was asked for comes first. If the round takes several pages or has a shared
    hand, those with findings come next. Otherwise the players are in box order.
    """

    def __init__(self, found: Replay | Unrecorded, player: str | None = None, skip: int = 0):
        self._found = found
        self._replay = found if isinstance(found, Replay) else None
        player = player or (self._replay.named_player if self._replay else None)
        self._record = self._replay.judgement.record if self._replay else None
        rows = found.wallet.all_rows if found.wallet else []
        self._bettors = self._record.bettors if self._record else []
        others = sorted({row.player for row in rows} | {line.player for line in found.lines})
        everyone = dict.fromkeys([*(bettor.player for bettor in self._bettors), *others])
        everyone |= dict.fromkeys(finding.player for finding in found.findings if finding.player)

        self.asked_for = player
        self.is_in_round = player in everyone
        self.player_count = len(everyone)
        self.is_paged = self.player_count > PLAYERS_PER_PAGE
        self.is_shared = bool(self._replay and self._replay.shared_cards)
        self._concerned = players_concerned(found.findings, self._record)
        at_fault = self._players_with_findings() if self.is_paged or self.is_shared else set()
        ranked = sorted(everyone, key=lambda name: (name != player, name not in at_fault))
        self.skipped = skip if skip < len(ranked) else 0
        self.players = ranked[self.skipped : self.skipped + PLAYERS_PER_PAGE]
        self._rank = {name: rank for rank, name in enumerate(self.players)}
        self._keeps_box_order = not (at_fault or self.is_paged)

    def _players_with_findings(self) -> set[str]:
        """Return those with a finding on their own bets or box, or with a debt."""
        debts = self._replay.judgement.verdict.debts if self._replay else []
        players = {debt.player for debt in debts}
        for finding, concerned in zip(self._found.findings, self._concerned, strict=True):
            if finding.player or finding.box:
                players |= concerned
        return players

    @property
    def next_skip(self) -> int | None:
        """How many players come before the next page, if there is one."""
        shown = self.skipped + len(self.players)
        return shown if shown < self.player_count else None

    def shows(self, player: str) -> bool:
        return player in self._rank

    def of_its_players(self, items: Iterable[_Item]) -> list[_Item]:
        """Keep the bets, rows or lines of this page's players, and put them in the page's order."""
        kept = [item for item in items if item.player in self._rank]
        if self._keeps_box_order:
            return sorted(kept, key=lambda item: item.player != self.asked_for)
        return sorted(kept, key=lambda item: self._rank[item.player])

    @property
    def settlements(self) -> list[Settlement]:
        return self.of_its_players(self._replay.judgement.settlements if self._replay else [])

    @property
    def wallet_only_players(self) -> list[str]:
        """This page's players who have no bet in the round's record."""
        with_a_bet = {bettor.player for bettor in self._bettors}
        return [player for player in self.players if player not in with_a_bet]

    @cached_property
    def findings(self) -> list[Finding]:
        """The findings that concern this page's players, and those that name no player."""
        kept = [
            (finding, players)
            for finding, players in zip(self._found.findings, self._concerned, strict=True)
            if not (finding.player and players.isdisjoint(self.players))
        ]
        kept.sort(key=lambda pair: self.asked_for not in pair[1])
        return [finding for finding, _ in kept]

    @property
    def other_findings(self) -> list[Finding]:
        """The findings that are on other pages."""
        shown = {finding.id for finding in self.findings}
        return [finding for finding in self._found.findings if finding.id not in shown]

    @property
    def breaches(self) -> list[Breach]:
        """Sum up the findings of all pages."""
        grouped: dict[tuple[str, str], list[Finding]] = {}
        for finding in self._found.findings:
            grouped.setdefault((finding.kind, finding.rule), []).append(finding)
        return [Breach(*key, len(found), found[0].player) for key, found in grouped.items()]

    @property
    def on_the_player_asked_for(self) -> str | None:
        """Say so if the player is not in the round, or if its faults are other players' only."""
        if self.asked_for and not self.is_in_round:
            return f"{self.asked_for} has no bet and no wallet row in this round."
        is_concerned = any(self.asked_for in players for players in self._concerned)
        if self.asked_for and self._found.findings and not is_concerned:
            return f"No finding concerns {self.asked_for}."
        return None

    @property
    def on_the_wallet(self) -> str | None:
        """Say so if the wallet disagrees with the round, and if it does for other players only."""
        findings = self._replay.judgement.verdict.findings if self._replay else []
        players = {finding.player for finding in findings if finding.kind == "wallet"}
        if not players:
            return None
        is_for_others = self.asked_for and self.asked_for not in players
        whose = f" for {counted(len(players), 'other player')}" if is_for_others else ""
        return f"The wallet does not agree with the round{whose}."

    @property
    def debts_in_words(self) -> list[str]:
        """A sentence on each debt. With several pages: the first player's, and the rest in all."""
        if self._replay is None:
            return []
        debts = self._replay.judgement.verdict.debts
        if not self.is_paged:
            return self._replay.debts_in_words(self.of_its_players(debts))
        own = [debt for debt in debts if debt.player == self.players[0]]
        others = [debt for debt in debts if debt.player != self.players[0]]
        lead, noun = ("Besides that", "other player") if own else ("In all", "player")
        totals = [
            f"{lead}, the game paid {counted(players, noun)} "
            f"{currency.format(abs(owed))} {currency.code} too {'little' if owed > 0 else 'much'}."
            for currency, owed, players in subtotals((d.amount, d.currency) for d in others)
        ]
        if unknown := {debt.player for debt in others if debt.amount is None}:
            totals.append(f"For {counted(len(unknown), noun)}, what was due cannot be known.")
        return self._replay.debts_in_words(own) + totals

    @cached_property
    def boxes(self) -> list[BoxRecord]:
        """The boxes to lay out: all, or the first player's if they are many or share a hand."""
        boxes = self._record.boxes if self._record else []
        if not self.is_shared and len(boxes) <= MAX_BOXES_SHOWN:
            return boxes
        first = self.of_its_players(self._bettors)[:1]
        own = {bet.number for bet in self._bettors if first and bet.player == first[0].player}
        return [box for box in boxes if box.number in own][:MAX_BOXES_SHOWN] or boxes[:1]

    @cached_property
    def steps(self) -> list[Step]:
        """The steps of the dealer, of `boxes`, and of this page's bets behind those."""
        numbers = {box.number for box in self.boxes}

        def is_told(box: int, behind: str | None) -> bool:
            return box in numbers and (behind is None or self.shows(behind))

        return self._replay.steps(is_told) if self._replay else []

    @property
    def ways_played(self) -> list[tuple[str, int]]:
        """The commonest ways in which a shared hand was played, each with its number of boxes."""
        if not (self._record and self.is_shared):
            return []
        ways = Counter(map(_play_in_words, self._record.boxes)).most_common()
        if rest := sum(boxes for _, boxes in ways[MAX_WAYS_SHOWN:]):
            return [*ways[:MAX_WAYS_SHOWN], ("in other ways", rest)]
        return ways


def _play_in_words(box: BoxRecord) -> str:
    hands = []
    for hand in box.hands:
        actions = ", ".join(decision.action for decision in hand.decisions or ())
        total = total_in_words(hand.cards, len(box.hands) > 1) if hand.cards else "no cards"
        hands.append(f"{' '.join(hand.cards)} = {total}" + (f" ({actions})" if actions else ""))
    return " and ".join(hands)
