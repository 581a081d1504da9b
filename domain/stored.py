"""The stored form of events: a versioned topic from a fixed table, and a plain JSON body."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

import msgspec

from domain import events, filings
from domain.casework import events as casework
from domain.errors import DamagedJournalError
from domain.feeds import events as feeds
from domain.streams import Entry

# Once released, a topic keeps its meaning for ever. A changed shape gets the next number.
TOPICS: dict[type[events.Event], str] = {
    events.RoundOpened: "round-opened/1",
    events.RoundSeeded: "round-seeded/1",
    events.RoundTagged: "round-tagged/1",
    events.BetPlaced: "bet-placed/1",
    events.BoxDealtIn: "box-dealt-in/1",
    events.SideBetPlaced: "side-bet-placed/1",
    events.InsuranceDeclined: "insurance-declined/1",
    events.StakeChanged: "stake-changed/1",
    events.StakesDerived: "stakes-derived/1",
    events.CardDealt: "card-dealt/1",
    events.DealerLooked: "dealer-looked/1",
    events.DecisionMade: "decision-made/1",
    events.DecisionsOmitted: "decisions-omitted/1",
    events.HandSplit: "hand-split/1",
    events.BetSettled: "bet-settled/1",
    events.BetPlacedBehind: "bet-placed-behind/1",
    events.SideBetPlacedBehind: "side-bet-placed-behind/1",
    events.StakeChangedBehind: "stake-changed-behind/1",
    events.BetSettledBehind: "bet-settled-behind/1",
    events.NotUnderstood: "not-understood/1",
    events.RoundClosed: "round-closed/1",
    events.RoundVoided: "round-voided/1",
    events.ErasableVoid: "round-voided/2",
    events.RoundContinued: "round-continued/1",
    events.PartRecorded: "part-recorded/1",
    events.RoundContested: "round-contested/1",
    events.VersionAccepted: "version-accepted/1",
    events.VersionReplaced: "version-replaced/1",
    events.TransactionRecorded: "transaction-recorded/1",
    events.BonusRecorded: "bonus-recorded/1",
    events.TransactionRejected: "transaction-rejected/1",
    events.TimeCovered: "time-covered/1",
    events.ShoeCommitted: "shoe-committed/1",
    events.PlayerSeedAdded: "player-seed-added/1",
    events.ShoeShuffled: "shoe-shuffled/1",
    events.ShoeRetired: "shoe-retired/1",
    events.SeedRevealed: "seed-revealed/1",
    events.TableOpened: "table-opened/1",
    events.TableAdvanced: "table-advanced/1",
    events.SeatTaken: "seat-taken/1",
    events.DepositMade: "deposit-made/1",
    events.WithdrawalMade: "withdrawal-made/1",
    events.FundsMoved: "funds-moved/1",
    events.RulesetAdopted: "ruleset-adopted/1",
    events.ImportStarted: "import-started/1",
    events.ImportFinished: "import-finished/1",
    events.ImportRetracted: "import-retracted/1",
    events.ErasableRetraction: "import-retracted/2",
    events.SandboxMarked: "sandbox-marked/1",
    events.KeyReplaced: "key-replaced/1",
    casework.StaffActed: "staff-acted/1",
    casework.SettingChanged: "setting-changed/1",
    casework.GameOffered: "game-offered/1",
    casework.GameWithdrawn: "game-withdrawn/1",
    casework.AccountMarked: "test-account-marked/1",
    casework.AccountUnmarked: "test-account-unmarked/1",
    casework.DisputeOpened: "dispute-opened/1",
    casework.DisputeRoundAdded: "dispute-round-added/1",
    casework.DisputeRoundRemoved: "dispute-round-removed/1",
    casework.DisputeAssigned: "dispute-assigned/1",
    casework.DisputeRescheduled: "dispute-rescheduled/1",
    casework.DisputeAcknowledged: "dispute-acknowledged/1",
    casework.DisputeNoted: "dispute-noted/1",
    casework.DisputeDecided: "dispute-decided/1",
    casework.DisputeReopened: "dispute-reopened/1",
    casework.CaseAssigned: "case-assigned/1",
    casework.CaseNoted: "case-noted/1",
    casework.IncidentTakenUp: "incident-taken-up/1",
    casework.IncidentRescheduled: "incident-rescheduled/1",
    casework.RegulatorTold: "regulator-told/1",
    casework.RegulatorNotTold: "regulator-not-told/1",
    casework.AlarmClosingProposed: "alarm-closing-proposed/1",
    casework.AlarmClosingDeclined: "alarm-closing-declined/1",
    casework.AlarmClosed: "alarm-closed/1",
    casework.AdjustmentProposed: "adjustment-proposed/1",
    casework.AdjustmentListed: "adjustment-listed/1",
    casework.AdjustmentApproved: "adjustment-approved/1",
    casework.AdjustmentDeclined: "adjustment-declined/1",
    casework.AcceptanceMade: "acceptance-made/1",
    casework.FindingAccepted: "finding-accepted/1",
    casework.FindingReopened: "finding-reopened/1",
    casework.WriteOffProposed: "write-off-proposed/1",
    casework.WriteOffListed: "write-off-listed/1",
    casework.WriteOffApproved: "write-off-approved/1",
    casework.WriteOffDeclined: "write-off-declined/1",
    filings.ReportFiled: "report-filed/1",
    filings.FilingChangeAccepted: "filing-change-accepted/1",
    filings.FilingWithdrawn: "filing-withdrawn/1",
    feeds.SourceSaved: "source-saved/1",
    feeds.TaggedSourceSaved: "source-saved/2",
    feeds.SourceRemoved: "source-removed/1",
    feeds.TotalsStated: "totals-stated/1",
    feeds.BalanceStated: "balance-stated/1",
    feeds.FileReceived: "file-received/1",
    feeds.FeedProblemsAccepted: "feed-problems-accepted/1",
}

_DECODERS: dict[str, Callable[[bytes], events.Event]] = {
    topic: msgspec.json.Decoder(kind).decode for kind, topic in TOPICS.items()
}
# Apart from a hole card's nonce, the same few bodies come again and again, and events are frozen.
_CARD_DEALT = TOPICS[events.CardDealt]
_DECODERS[_CARD_DEALT] = lru_cache(maxsize=4096)(_DECODERS[_CARD_DEALT])
_encode = msgspec.json.Encoder().encode


def topics_of(*kinds: type[events.Event]) -> list[str]:
    """Return the topics of these types of event, with those of their later versions."""
    return [topic for kind in kinds for topic in _topics_of(kind)]


@cache
def _topics_of(base: type[events.Event]) -> tuple[str, ...]:
    return tuple(topic for kind, topic in TOPICS.items() if issubclass(kind, base))


def encode(event: events.Event) -> tuple[str, bytes]:
    """Return an event's topic and body."""
    return TOPICS[type(event)], _encode(event)


def player_field(player: str) -> bytes:
    """Return the bytes with which a stored body names a player."""
    return b'"player":' + _encode(player)


def encode_all(entries: Iterable[Entry]) -> list[tuple[str, int, str, bytes]]:
    """Return each entry's stream, version, topic and body, faster than by `encode`."""
    return [
        (each.originator_id, each.originator_version, TOPICS[type(each.event)], _encode(each.event))
        for each in entries
    ]


def leaf(stream: str, version: int, topic: str, body: bytes) -> bytes:
    """Return the bytes that the seal covers for one event.

    They are four netstrings, so that no byte can pass from one field to the next.
    """
    return b"".join((_stream_part(stream), _middle_part(version, topic, len(body)), body, b","))


def leaves(rows: Iterable[tuple[int, str, int, str, bytes]]) -> list[bytes]:
    """Return the `leaf` of each row of position, stream, version, topic and body."""
    found = []
    last_stream, stream_part = "", _stream_part("")
    for _, stream, version, topic, body in rows:
        if stream != last_stream:
            last_stream, stream_part = stream, _stream_part(stream)
        found.append(b"".join((stream_part, _middle_part(version, topic, len(body)), body, b",")))
    return found


def _stream_part(stream: str) -> bytes:
    name = stream.encode()
    return b"%d:%b," % (len(name), name)


@lru_cache(maxsize=8192)
def _middle_part(version: int, topic: str, body_bytes: int) -> bytes:
    number, kind = b"%d" % version, topic.encode()
    return b"%d:%b,%d:%b,%d:" % (len(number), number, len(kind), kind, body_bytes)


def decode_all(rows: Sequence[tuple[int, str, int, str, bytes]]) -> list[events.Event]:
    """Decode many rows, faster than by calling `decode` on each."""
    try:
        return [_DECODERS[row[3]](row[4]) for row in rows]
    except (KeyError, ValueError, TypeError, RecursionError):
        return [decode(*row[1:]) for row in rows]  # It raises, and names the event.


def decode(stream: str, version: int, topic: str, body: bytes) -> events.Event:
    """Decode and validate a stored event. The stream and version are for the error message."""
    try:
        return _DECODERS[topic](body)
    except KeyError:
        cause = (
            f"has the topic {topic!r}, which this release does not know. "
            "If a newer release wrote it, upgrade Cutcard"
        )
    except (ValueError, TypeError, RecursionError) as error:
        cause = f"is not a valid {topic}: {error}"
    raise DamagedJournalError(f"Event {version} of {stream} {cause}.")
