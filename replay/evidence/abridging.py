"""What a player's copy does with each event: prove it, abridge it, or leave it out."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct

from domain import events as e
from domain.words import counted

WITHHELD = "(left out)"  # In place of words that could be about someone else.

# The events that may stand in for sealed ones, and what each lacks. A stand-in rests on a
# signature alone, so none may be a card, a bet, a ruleset or a commitment.
STAND_INS: dict[type[e.Event], str] = {
    e.BoxDealtIn: "another player's box, without their name and bet",
    e.NotUnderstood: "an entry that was not understood, without its words",
    e.RoundVoided: "the voiding of the round, without its reason",
    e.RoundContested: "a conflicting record, without the differences",
    e.VersionAccepted: "the choice of this version of the round, without its reason",
    e.ImportRetracted: "the retraction of a record, without its reason",
    e.PlayerSeedAdded: "another player's seed, without their name",
    e.ShoeRetired: "the retirement of the shoe, without its reason",
}

# The events about a box's money, which name only the box.
_OF_A_BOX = (e.SideBetPlaced, e.InsuranceDeclined, e.StakeChanged, e.StakesDerived, e.BetSettled)


class Copy(Struct):
    """What the signed list of a player's copy says, and the seal cannot show."""

    player: str
    left_out: int
    abridged: list[e.Event]
    needs_other_bets: bool

    @property
    def limits_in_words(self) -> list[str]:
        """Say what the copy lacks, and what that rests on."""
        sentences = [
            f"This is the copy of {self.player}. It leaves out {counted(self.left_out, 'event')}"
            " with other players' bets, payments or conflicts, or the operator's tags."
            if self.left_out
            else f"This is the copy of {self.player}. It leaves out no event."
        ]
        if kinds := dict.fromkeys(STAND_INS[type(event)] for event in self.abridged):
            sentences.append(
                f"It abridges {counted(len(self.abridged), 'event')}: {'; '.join(kinds)}."
            )
        if self.left_out or self.abridged:
            sentences.append(
                "The seal does not prove what is left out or abridged. That it hides nothing of "
                "this player's rests on the signed list of contents. The whole round's evidence "
                "would show a false list."
            )
        return sentences


def abridge_round(
    events: Sequence[e.Event], player: str, others_conflicts: Collection[str]
) -> Iterator[e.Event | None]:
    """For each event of a round's stream, yield itself, its stand-in, or None to leave it out.

    `others_conflicts` are the streams of conflicting versions that do not concern the player.
    """
    is_alone = players_named(events) <= {player}
    own_boxes: set[int] = set()  # Each part or continuation can seat another player at a box.
    for event in events:
        match event:
            case _ if isinstance(event, e.MONEY_BEHIND):
                yield event if event.player == player else None
            case e.BetPlaced() if event.player == player:
                own_boxes.add(event.box)
                yield event
            case e.BetPlaced() | e.BoxDealtIn():
                own_boxes.discard(event.box)
                yield e.BoxDealtIn(event.box)
            case _ if isinstance(event, _OF_A_BOX):
                yield event if event.box in own_boxes else None
            case e.NotUnderstood(behind=str(bettor)):
                yield event if bettor == player else None
            case e.NotUnderstood() if not (is_alone or event.box in own_boxes):
                yield e.NotUnderstood(event.what, WITHHELD, event.box)
            case e.RoundVoided() if event.by or not is_alone:
                yield e.RoundVoided(WITHHELD, event.at, event.dealer_looked)
            case e.RoundContested() if event.rival not in others_conflicts:
                yield e.RoundContested(event.rival, (WITHHELD,), event.origin, event.recorded_at)
            case e.RoundContested() | e.RoundTagged():
                yield None
            case _:
                yield abridge(event, player)


def abridge(event: e.Event, player: str) -> e.Event:
    """Return a correction, or an event of a shoe, without anyone else's name or words."""
    match event:
        case e.VersionAccepted():
            return e.VersionAccepted(WITHHELD, event.at)
        case e.ImportRetracted():
            return e.ImportRetracted(event.import_id, WITHHELD, event.at)
        case e.PlayerSeedAdded() if event.player != player:
            return e.PlayerSeedAdded("", event.seed, event.at)
        case e.ShoeRetired() if (event.by or event.reason) and event.by != player:
            return e.ShoeRetired(event.cards_dealt, event.at, event.seed, WITHHELD)
    return event


def players_named(events: Iterable[e.Event]) -> set[str]:
    """Return everyone who placed a bet among these events, on a box or behind it."""
    return {event.player for event in events if isinstance(event, e.BetPlaced)}
