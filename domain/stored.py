"""The stored form of events: a versioned topic from a fixed table, and a plain JSON body."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import msgspec

from domain import events as e
from domain.casework import events as d
from domain.errors import DamagedJournalError

# Once released, a topic keeps its meaning for ever. A changed shape gets the next number.
TOPICS: dict[type[e.Event], str] = {
    e.RoundOpened: "round-opened/1",
    e.RoundSeeded: "round-seeded/1",
    e.BetPlaced: "bet-placed/1",
    e.SideBetPlaced: "side-bet-placed/1",
    e.InsuranceDeclined: "insurance-declined/1",
    e.StakeChanged: "stake-changed/1",
    e.StakesDerived: "stakes-derived/1",
    e.CardDealt: "card-dealt/1",
    e.DealerLooked: "dealer-looked/1",
    e.DecisionMade: "decision-made/1",
    e.DecisionsOmitted: "decisions-omitted/1",
    e.HandSplit: "hand-split/1",
    e.BetSettled: "bet-settled/1",
    e.RoundClosed: "round-closed/1",
    e.RoundVoided: "round-voided/1",
    e.RoundContinued: "round-continued/1",
    e.RoundContested: "round-contested/1",
    e.VersionAccepted: "version-accepted/1",
    e.VersionReplaced: "version-replaced/1",
    e.TransactionRecorded: "transaction-recorded/1",
    e.TransactionRejected: "transaction-rejected/1",
    e.TimeCovered: "time-covered/1",
    e.ShoeCommitted: "shoe-committed/1",
    e.PlayerSeedAdded: "player-seed-added/1",
    e.ShoeShuffled: "shoe-shuffled/1",
    e.ShoeRetired: "shoe-retired/1",
    e.SeedRevealed: "seed-revealed/1",
    e.TableOpened: "table-opened/1",
    e.TableAdvanced: "table-advanced/1",
    e.SeatTaken: "seat-taken/1",
    e.DepositMade: "deposit-made/1",
    e.WithdrawalMade: "withdrawal-made/1",
    e.FundsMoved: "funds-moved/1",
    e.RulesetAdopted: "ruleset-adopted/1",
    e.ImportStarted: "import-started/1",
    e.ImportFinished: "import-finished/1",
    e.ImportRetracted: "import-retracted/1",
    e.SandboxMarked: "sandbox-marked/1",
    e.KeyReplaced: "key-replaced/1",
    d.StaffActed: "staff-acted/1",
    d.GameOffered: "game-offered/1",
    d.GameWithdrawn: "game-withdrawn/1",
    d.DisputeOpened: "dispute-opened/1",
    d.DisputeRoundAdded: "dispute-round-added/1",
    d.DisputeRoundRemoved: "dispute-round-removed/1",
    d.DisputeAssigned: "dispute-assigned/1",
    d.DisputeRescheduled: "dispute-rescheduled/1",
    d.DisputeAcknowledged: "dispute-acknowledged/1",
    d.DisputeNoted: "dispute-noted/1",
    d.DisputeDecided: "dispute-decided/1",
    d.DisputeReopened: "dispute-reopened/1",
    d.AdjustmentProposed: "adjustment-proposed/1",
    d.AdjustmentListed: "adjustment-listed/1",
    d.AdjustmentApproved: "adjustment-approved/1",
    d.AdjustmentDeclined: "adjustment-declined/1",
    d.AcceptanceMade: "acceptance-made/1",
    d.FindingAccepted: "finding-accepted/1",
    d.FindingReopened: "finding-reopened/1",
}

_DECODERS: dict[str, Callable[[bytes], e.Event]] = {
    topic: msgspec.json.Decoder(kind).decode for kind, topic in TOPICS.items()
}
# Apart from a hole card's nonce, the same few bodies come again and again, and events are frozen.
_DECODERS[TOPICS[e.CardDealt]] = lru_cache(maxsize=4096)(_DECODERS[TOPICS[e.CardDealt]])
_encode = msgspec.json.Encoder().encode


def encode(event: e.Event) -> tuple[str, bytes]:
    return TOPICS[type(event)], _encode(event)


def leaf(stream: str, version: int, topic: str, body: bytes) -> bytes:
    """What the seal covers: four netstrings, so that no byte can pass from one to the next."""
    return b"".join((_stream_part(stream), _middle_part(version, topic, len(body)), body, b","))


def leaves(rows: Iterable[tuple[int, str, int, str, bytes]]) -> list[bytes]:
    """The `leaf` of each row of position, stream, version, topic and body."""
    return [
        b"".join((_stream_part(stream), _middle_part(version, topic, len(body)), body, b","))
        for _, stream, version, topic, body in rows
    ]


@lru_cache(maxsize=64)
def _stream_part(stream: str) -> bytes:
    name = stream.encode()
    return b"%d:%b," % (len(name), name)


@lru_cache(maxsize=8192)
def _middle_part(version: int, topic: str, body_bytes: int) -> bytes:
    number, kind = b"%d" % version, topic.encode()
    return b"%d:%b,%d:%b,%d:" % (len(number), number, len(kind), kind, body_bytes)


def decode_all(rows: Sequence[tuple[int, str, int, str, bytes]]) -> list[e.Event]:
    try:
        return [_DECODERS[row[3]](row[4]) for row in rows]
    except (KeyError, ValueError, TypeError, RecursionError):
        return [decode(*row[1:]) for row in rows]  # Which says what is wrong, and where.


def decode(stream: str, version: int, topic: str, body: bytes) -> e.Event:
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
