"""What a player's copy does with each event: prove it, abridge it, or leave it out."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from domain import events as e
from domain.streams import RETRACTION_PREFIX, ROUND_PREFIX, SHOE_PREFIX
from domain.words import counted

WITHHELD = "(left out)"  # In place of words that could be about someone else.
UNPROVED = "Only the signed list of contents, and not the seal, says that {}."
NEEDS_OTHER_BETS = "the verdict depends on other players' bets"


class StandIn(Struct):
    """What an event must be like to stand in for a sealed one, and what a reader is told of it."""

    stream_prefix: str
    blanks: dict[str, object]  # The fields that could hold a name or words, with their values.
    in_words: str
    claim: str = ""  # What it could be made up to show, in the casino's favour.


# A stand-in rests on a signature alone, so none may be a card, a bet, a ruleset or a commitment.
STAND_INS: dict[type[e.Event], StandIn] = {
    e.BoxDealtIn: StandIn(ROUND_PREFIX, {}, "another player's box, without their name and bet"),
    e.NotUnderstood: StandIn(
        ROUND_PREFIX,
        {"word": WITHHELD, "behind": None},
        "an entry that was not understood, without its words",
        "an entry was not understood",
    ),
    e.RoundVoided: StandIn(
        ROUND_PREFIX,
        {"reason": WITHHELD, "by": None},
        "the voiding of the round, without its reason",
        "the round was voided",
    ),
    e.RoundContested: StandIn(
        ROUND_PREFIX, {"differs": (WITHHELD,)}, "a conflicting record, without the differences"
    ),
    e.VersionAccepted: StandIn(
        ROUND_PREFIX,
        {"reason": WITHHELD, "by": None},
        "the choice of this version of the round, without its reason",
        "this version of the round was chosen",
    ),
    e.ImportRetracted: StandIn(
        RETRACTION_PREFIX,
        {"reason": WITHHELD, "by": None},
        "the retraction of a record, without its reason",
        "a record was retracted",
    ),
    e.PlayerSeedAdded: StandIn(
        SHOE_PREFIX,
        {"player": ""},
        "another player's seed, without their name",
        "other players gave these seeds, on which the check of the shuffle depends",
    ),
    e.ShoeRetired: StandIn(
        SHOE_PREFIX,
        {"reason": WITHHELD, "by": None},
        "the retirement of the shoe, without its reason",
        "the shoe was retired as this copy says",
    ),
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
    def caveats(self) -> list[str]:
        """Say what bears on the verdict, and has no proof."""
        claims = [STAND_INS[type(event)].claim for event in self.abridged]
        claims += [NEEDS_OTHER_BETS] if self.needs_other_bets else []
        return [UNPROVED.format(claim) for claim in dict.fromkeys(claims) if claim]

    @property
    def limits_in_words(self) -> list[str]:
        """Say what the copy lacks, and what that rests on."""
        sentences = [
            f"This is the copy of {self.player}. It leaves out {counted(self.left_out, 'event')}"
            ", listed as other players' bets, payments or conflicts, or the operator's tags."
            if self.left_out
            else f"This is the copy of {self.player}. It leaves out no event."
        ]
        if kinds := dict.fromkeys(STAND_INS[type(event)].in_words for event in self.abridged):
            sentences.append(
                f"It abridges {counted(len(self.abridged), 'event')}: {'; '.join(kinds)}."
            )
        if self.left_out or self.abridged:
            sentences.append(
                "The seal does not prove what is left out or abridged. That it hides no card or "
                "decision, and no money of this player's, rests on the signed list of contents. "
                "If that list were false, the whole round's evidence would show it."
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
                origin = replace(event.origin, sheet=None)  # A sheet may be named after a player.
                yield e.RoundContested(event.rival, (WITHHELD,), origin, event.recorded_at)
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


def may_stand_in(event: e.Event, stream: str) -> bool:
    """Whether a copy may give this event in this stream without a proof."""
    return (
        (allowed := STAND_INS.get(type(event))) is not None
        and stream.startswith(allowed.stream_prefix)
        and all(getattr(event, field) == blank for field, blank in allowed.blanks.items())
    )


def players_named(events: Iterable[e.Event]) -> set[str]:
    """Return everyone who placed a bet among these events, on a box or behind it."""
    return {event.player for event in events if isinstance(event, e.BetPlaced)}
