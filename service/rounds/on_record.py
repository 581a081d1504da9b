"""Extract what a round's versions say of one player, to see which differences concern them."""

from typing import NamedTuple

from msgspec.structs import replace

from domain.events import RoundContested
from domain.rounds.fold import fold
from domain.rounds.parts import JoinedRound, goes_by_player
from domain.rounds.record import RoundRecord
from domain.rounds.versions import RoundVersion
from domain.streams import RoundKey
from journal.reader import Reader
from journal.round_versions import read_round_versions
from replay.findings.claims import findings_concerning
from replay.one_player import KINDS_FROM_THE_RECORD
from replay.referee.referee import judge
from replay.verdict import Settlement
from service.rounds.versions import read_versions


class Play(NamedTuple):
    """What one version of a round says of one player."""

    record: RoundRecord
    bets: list[Settlement]
    broken_rules: list[str]


class OnRecord(NamedTuple):
    """What the journal says of one player in one round."""

    play: Play | None  # None if no round that stands has a bet of the player's.
    is_contested: bool  # Whether a conflicting version says something else of the player.


def on_record(journal: Reader, key: RoundKey, player: str, stop: int | None = None) -> OnRecord:
    """Return what the journal says of the player in this round, up to the position `stop`."""
    versions = read_versions(journal, [key], stop)[key]
    play = _play(journal, versions.current, player) if versions.current else None
    rivals = versions.contesting
    return OnRecord(play, any(_contradicts(journal, rival, player, play) for rival in rivals))


def conflicts_of_others(journal: Reader, current: RoundVersion, player: str, stop: int) -> set[str]:
    """Return the streams of a standing version's rivals that differ only on other players."""
    streams = {event.rival for event in current.events if isinstance(event, RoundContested)}
    if not streams:
        return set()
    play = _play(journal, current, player)
    rivals = read_round_versions(journal, list(streams), stop).values()
    return {rival.stream for rival in rivals if not _contradicts(journal, rival, player, play)}


def _contradicts(journal: Reader, rival: RoundVersion, player: str, play: Play | None) -> bool:
    """Whether a conflicting version differs in anything that concerns the player.

    One that has only other players can still differ on the dealer, or on the player's box.
    """
    theirs = _play(journal, rival, player)
    if theirs or not play or not (part := fold(rival.events)).is_partial:
        return theirs != play
    has_seats = not goes_by_player(play.record, journal.ruleset(rival.opened.ruleset))
    own = {box.number for box in play.record.boxes if has_seats}
    seated = {box.number for box in play.record.boxes if not box.is_behind}
    # Whose box it is, and their money, is nothing to a player behind it.
    boxes = [
        replace(box, behind=[], player=box.player if box.number in seated else "")
        for box in part.boxes
        if box.number in own
    ]
    return not JoinedRound(play.record).agrees(replace(part, boxes=boxes))


def _play(journal: Reader, version: RoundVersion, player: str) -> Play | None:
    rules = journal.ruleset(version.opened.ruleset)
    judged = judge(version.events, rules)
    if not (boxes := judged.record.bettors_by_player().get(player)):
        return None
    bets = [bet for bet in judged.settlements if bet.player == player]
    if rules.shared_hand:  # Its boxes may be numbered afresh as other players arrive.
        boxes, bets = [replace(box, number=0) for box in boxes], [replace(b, box=0) for b in bets]
    findings = findings_concerning(player, judged.verdict.findings, judged.record)
    return Play(
        replace(judged.record, boxes=boxes, is_partial=False),
        bets,
        [finding.rule for finding in findings if finding.kind in KINDS_FROM_THE_RECORD],
    )
