"""Pay players what they are owed: one person proposes an adjustment, and another approves it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from eventsourcing.application import AggregateNotFoundError
from msgspec.structs import replace
from sqlalchemy import Connection

from domain.casework.adjustment import Adjustment, project_adjustment
from domain.casework.events import (
    AcceptanceMade,
    AdjustmentApproved,
    AdjustmentDeclined,
    AdjustmentListed,
    AdjustmentProposed,
    FindingReopened,
)
from domain.errors import InputError, UnknownError
from domain.events import ImportRetracted, VersionAccepted
from domain.money import Currency
from domain.streams import RoundKey, adjustment_stream, entries
from journal import free_text
from journal.free_text import FreeText
from projections.adjustments.queries import latest_adjustments
from projections.findings.queries import (
    Share,
    TrackedFinding,
    findings_by_id,
    findings_of_round,
    list_findings,
)
from projections.queries.outstanding import outstanding_in
from projections.runner.views import position_of
from projections.wallet.queries import adjustment_row_ids
from service.auth.two_people import require_two_people
from service.core.free_text import is_same_text, read_free_text, read_id, require_same_content
from service.core.home import Home, now
from service.core.retry import retry_if_stale

MAX_LINES = 10_000
_FINDINGS_PER_READ = 200

# The events that can change what is owed on a finding, or who is dealing with it. If one is
# recorded between reading the views and committing, we read again. Other events hold nothing up.
DECISIVE = (
    AdjustmentProposed,
    AdjustmentApproved,
    AdjustmentDeclined,
    AcceptanceMade,
    FindingReopened,
    ImportRetracted,
    VersionAccepted,
)

Lines = list[AdjustmentListed]


@dataclass(frozen=True)
class Proposal:
    """What to adjust: the open findings of an incident, or else those of a round."""

    incident: str | None = None
    round: RoundKey | None = None
    takes_back: bool = False  # Whether to take back overpayments too.
    # For amounts that the referee cannot know, by finding, player and currency.
    by_hand: Mapping[tuple[str, str, str], Decimal] = field(default_factory=dict)


def load_adjustment(home: Home, id_: str) -> Adjustment:
    """Load an adjustment from the journal, or raise UnknownError."""
    stream = adjustment_stream(id_)
    try:
        return home.journal.repository.get(stream, projector_func=project_adjustment)
    except AggregateNotFoundError:
        raise UnknownError(f"Unknown adjustment {id_!r:.40}.") from None


def reasons_for(home: Home, id_: str) -> list[str]:
    """Return the hashes of the reasons for proposing and declining it. It reads no lines."""
    stream = adjustment_stream(id_)
    return [
        entry.event.reason
        for entry in (home.journal.first_entry(stream), home.journal.last_entry(stream))
        if entry and isinstance(entry.event, AdjustmentProposed | AdjustmentDeclined)
    ]


def propose(home: Home, id_: str, proposal: Proposal, reason: str, by: str) -> None:
    """Propose an adjustment of up to `MAX_LINES` lines. A retry under its id does nothing."""

    def make_lines(connection: Connection) -> Lines:
        findings: Iterable[TrackedFinding] = []
        if proposal.incident:
            findings = list_findings(connection, proposal.incident, state="open")
        elif proposal.round:
            findings = findings_of_round(connection, *proposal.round)
        findings = _without_settled_wallet_shares(connection, findings)
        if lines := list(islice(_lines(findings, proposal), MAX_LINES)):
            return lines
        raise InputError(
            "There is nothing to adjust: no open finding here leaves a player owed an amount. "
            "A round that is still open has to end first, and a finding that is proposed, "
            "adjusted or accepted is not proposed again. Where the wallet has moved just what was "
            "due, only the round's wrong payment is adjusted."
        )

    def is_same(first: Adjustment) -> bool:
        rounds = {(line.source, line.round) for line in first.lines}
        typed_then = {
            (line.finding, line.player, line.currency): _major_amount(line)
            for line in first.lines
            if line.by_hand
        }
        typed_now = {key: amount for key, amount in proposal.by_hand.items() if amount}
        return bool(proposal.incident or rounds == {proposal.round}) and typed_then == typed_now

    words = read_free_text(reason, "The reason")
    draft = AdjustmentProposed(by, now(), words.hash, lines=0, incident=proposal.incident)
    _propose(home, id_, draft, words, make_lines=make_lines, is_same=is_same)


def propose_reversal(home: Home, id_: str, reversed_id: str, reason: str, by: str) -> None:
    """Propose an adjustment that undoes each line of an approved one."""

    def make_lines(connection: Connection) -> Lines:
        mistaken = load_adjustment(home, reversed_id)
        if mistaken.state != "approved" or mistaken.proposed.reverses:
            raise InputError("Only an approved adjustment that is no reversal can be reversed.")
        for other in latest_adjustments(connection, 1, reverses=reversed_id):
            if other.state != "declined":
                raise InputError(f"Adjustment {other.id} reverses it already.")
        return [replace(line, amount=-line.amount) for line in mistaken.lines]

    words = read_free_text(reason, "The reason")
    draft = AdjustmentProposed(by, now(), words.hash, lines=0, reverses=reversed_id)
    _propose(home, id_, draft, words, make_lines=make_lines, is_same=lambda _: True)


def approve(home: Home, id_: str, by: str) -> bool:
    """Approve an adjustment if its amounts are still owed. Return False if it was already."""

    def attempt() -> bool:
        with home.views.current() as connection:
            adjustment = load_adjustment(home, id_)
            approval, seen = adjustment.approve(by, now()), position_of(connection)
            require_two_people(home, adjustment.proposed.by, by)
            if approval and not adjustment.proposed.reverses:
                _require_still_owed(connection, adjustment.lines)
        home.journal.save(*approval, after=seen, conflicts_with=DECISIVE)
        return bool(approval)

    return retry_if_stale(attempt)


def decline(home: Home, id_: str, reason: str, by: str) -> None:
    """Decline an adjustment. A retry by the same person with the same reason does nothing."""
    words = read_free_text(reason, "The reason")

    def attempt() -> None:
        adjustment = load_adjustment(home, id_)
        answer = adjustment.answer
        if (
            isinstance(answer, AdjustmentDeclined)
            and answer.by == by
            and is_same_text(home, answer.reason, words)
        ):
            return
        declined = adjustment.decline(words.hash, by, now())
        free_text.keep(home.private, words, _players_concerned(adjustment.lines))
        home.journal.save(*declined)

    retry_if_stale(attempt)


def _propose(
    home: Home,
    id_: str,
    draft: AdjustmentProposed,
    words: FreeText,
    *,
    make_lines: Callable[[Connection], Lines],
    is_same: Callable[[Adjustment], bool],
) -> None:
    """Save the proposal with its lines. If the id is taken, require that this is a retry."""
    stream = adjustment_stream(read_id(id_, "A"))

    def attempt() -> None:
        with home.views.current() as connection:
            seen = position_of(connection)
            if home.journal.first_entry(stream):
                first = load_adjustment(home, id_)
                its_draft = replace(first.proposed, at=draft.at, reason=draft.reason, lines=0)
                is_retry = its_draft == draft and is_same(first)
                require_same_content(home, first.proposed.reason, words, is_retry)
                return
            lines = make_lines(connection)
            rows = adjustment_row_ids(connection, ((line.source, line.round) for line in lines))
        lines = [
            replace(line, earlier_rows=tuple(rows.get((line.source, line.round, line.player), ())))
            for line in lines
        ]
        free_text.keep(home.private, words, _players_concerned(lines))
        events = [replace(draft, at=now(), lines=len(lines)), *lines]
        home.journal.save(*entries(stream, events), after=seen, conflicts_with=DECISIVE)

    retry_if_stale(attempt)


def _without_settled_wallet_shares(
    connection: Connection, findings: Iterable[TrackedFinding]
) -> Iterator[TrackedFinding]:
    """Yield the findings, without wallet shares of players who have had just what they were due.

    A wallet that paid the right amount disagrees with a round that recorded the wrong one. To
    adjust the wallet would then overpay the player, or leave them short.
    """
    rest = iter(findings)
    owed_in: dict[int, set[tuple[str, str]]] = {}  # By round, which may fill many batches.
    while batch := list(islice(rest, _FINDINGS_PER_READ)):
        positions = {found.position for found in batch if found.finding.kind == "wallet"}
        owed_in = {position: owed_in[position] for position in positions & owed_in.keys()}
        for position, debts in outstanding_in(connection, positions - owed_in.keys()).items():
            owed_in[position] = {(d.player, d.currency.code) for d in debts if d.unresolved != 0}
        for found in batch:
            if found.finding.kind == "wallet":
                owed = owed_in[found.position]
                found.shares = [
                    share for share in found.shares if (share.player, share.currency.code) in owed
                ]
            yield found


def _lines(findings: Iterable[TrackedFinding], proposal: Proposal) -> Iterator[AdjustmentListed]:
    """Yield a line for each player's share of each open finding on a round that has ended."""
    for found in findings:
        if found.book != "real":
            raise InputError("Play money is not adjusted. Its findings can be accepted.")
        if found.state != "open" or found.is_open:
            continue
        for share in found.shares:
            amount, by_hand = share.remaining, share.remaining is None
            if amount is None:
                amount = _typed_amount(found, share, proposal)
            if found.round and (amount > 0 or (amount < 0 and (proposal.takes_back or by_hand))):
                yield AdjustmentListed(
                    source=found.source,
                    round=found.round,
                    finding=found.finding.id,
                    corrects="wallet" if found.finding.kind == "wallet" else "settlement",
                    player=share.player,
                    currency=share.currency.code,
                    digits=share.currency.digits,
                    amount=amount,
                    by_hand=by_hand,
                    wallet_net=share.wallet_net,
                )


def _typed_amount(found: TrackedFinding, share: Share, proposal: Proposal) -> int:
    """Return what the proposer typed for a share that the referee could not work out, or 0."""
    amount = proposal.by_hand.get((found.finding.id, share.player, share.currency.code))
    try:
        typed = share.currency.to_minor(amount or Decimal(0))
    except ValueError as error:
        raise InputError(f"For {share.player}, {error}.") from None
    # The amount has to lie between zero and the opposite of what the wallet moved.
    if share.wallet_net is not None and typed * (typed + share.wallet_net) > 0:
        most = share.currency.format(-share.wallet_net)
        raise InputError(
            f"With no play on record, only what the wallet moved can be undone: {most}."
        )
    return typed


def _major_amount(line: AdjustmentListed) -> Decimal:
    return Currency(line.currency, line.digits).to_major(line.amount)


def _require_still_owed(connection: Connection, lines: Sequence[AdjustmentListed]) -> None:
    """Refuse if the finding behind any line has changed or gone since the proposal."""
    named = findings_by_id(connection, list({line.finding for line in lines}))
    findings = _without_settled_wallet_shares(connection, named.values())
    shares: dict[tuple[str, str], list[Share]] = {}  # By finding and player.
    for found in findings:
        for share in found.shares:
            shares.setdefault((found.finding.id, share.player), []).append(share)
    for line in lines:
        if not any(_is_for(line, share) for share in shares.get((line.finding, line.player), ())):
            raise InputError(
                f"Cannot approve it: the finding on {line.player} in round {line.round} has "
                f"{'changed' if line.finding in named else 'gone'} since it was proposed. "
                "Decline it, and have it proposed afresh."
            )


def _is_for(line: AdjustmentListed, share: Share) -> bool:
    """Say whether the line pays just what remains of this share."""
    return (
        line.currency == share.currency.code
        and (None if line.by_hand else line.amount) == share.remaining
        and line.wallet_net == share.wallet_net
    )


def _players_concerned(lines: Sequence[AdjustmentListed]) -> set[str]:
    """Return the players whose erasure also erases the reason given for these lines.

    A reason for many players in many rounds is about the fault, and so is nobody's.
    """
    players = {line.player for line in lines}
    rounds = {(line.source, line.round) for line in lines}
    return players if len(players) == 1 or len(rounds) == 1 else set()
