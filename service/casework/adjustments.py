"""Make players good: one person proposes an adjustment, and another approves it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice

from msgspec.structs import replace
from sqlalchemy import Connection

from domain import events as e
from domain.casework import events as d
from domain.casework.adjustment import Adjustment
from domain.errors import InputError, UnknownError
from domain.money import Currency
from domain.streams import RoundKey, adjustment_stream, entries
from journal import free_text
from journal.free_text import Words
from projections.adjustments import queries as adjustment_queries
from projections.findings import queries as finding_queries
from projections.findings.queries import Share, Standing
from projections.queries.outstanding import outstanding_in
from projections.runner.views import position_of
from service.core.free_text import read_id, read_words, require_a_retry
from service.core.home import Home, now
from service.core.plans import until_it_commits

MAX_LINES = 10_000
_FINDINGS_PER_READ = 200

# Whatever can change what a finding is owed, or who is dealing with it. If one of these comes
# between the look and the commit, we look again. Other events do not hold the desk up.
DECISIVE = (
    *(d.AdjustmentProposed, d.AdjustmentApproved, d.AdjustmentDeclined),
    *(d.AcceptanceMade, d.FindingReopened, e.ImportRetracted, e.VersionAccepted),
)

Lines = list[d.AdjustmentListed]


@dataclass(frozen=True)
class Proposal:
    """For an incident, or else for a round."""

    incident: str | None = None
    round: RoundKey | None = None
    takes_back: bool = False
    # For amounts that the referee cannot know, by finding, player and currency.
    by_hand: Mapping[tuple[str, str, str], Decimal] = field(default_factory=dict)


def adjustment_named(home: Home, id_: str) -> Adjustment:
    if events := home.journal.read(adjustment_stream(id_)):
        return Adjustment(id_, events)
    raise UnknownError(f"Unknown adjustment {id_!r:.40}.")


def reasons_for(home: Home, id_: str) -> list[str]:
    """The hashes of the proposal's and of any refusal's, without reading every line."""
    stream = adjustment_stream(id_)
    ends = filter(None, (home.journal.first_entry(stream), home.journal.last_entry(stream)))
    events = (entry.event for entry in ends)
    return [x.reason for x in events if isinstance(x, d.AdjustmentProposed | d.AdjustmentDeclined)]


def propose(home: Home, id_: str, proposal: Proposal, reason: str, by: str) -> None:
    def lines(connection: Connection) -> Lines:
        found: Iterable[Standing] = []
        if proposal.incident:
            found = finding_queries.listed(connection, proposal.incident, state="open")
        elif proposal.round:
            found = finding_queries.of_round(connection, *proposal.round)
        if listed := list(islice(_lines(_still_to_move(connection, found), proposal), MAX_LINES)):
            return listed
        raise InputError(
            "There is nothing to adjust: no open finding here leaves a player owed an amount. "
            "A round that is still open has to end first, and a finding that is proposed, "
            "adjusted or accepted is not proposed again. Where the wallet has moved just what was "
            "due, only the round's wrong payment is adjusted."
        )

    def is_same(first: Adjustment) -> bool:
        rounds = {(line.source, line.round) for line in first.lines}
        typed = {
            (x.finding, x.player, x.currency): Currency(x.currency, x.digits).to_major(x.amount)
            for x in first.lines
            if x.by_hand
        }
        is_for_it = proposal.incident or rounds == {proposal.round}
        return bool(is_for_it) and typed == {k: x for k, x in proposal.by_hand.items() if x}

    words = read_words(reason, "The reason")
    head = d.AdjustmentProposed(by, now(), words.hash, 0, proposal.incident)
    _propose(home, id_, head, words, lines, is_same)


def propose_reversal(home: Home, id_: str, reversed_id: str, reason: str, by: str) -> None:
    def lines(connection: Connection) -> Lines:
        mistaken = adjustment_named(home, reversed_id)
        if mistaken.state != "approved" or mistaken.proposed.reverses:
            raise InputError("Only an approved adjustment that is no reversal can be reversed.")
        for other in adjustment_queries.latest(connection, 1, reverses=reversed_id):
            if other.state != "declined":
                raise InputError(f"Adjustment {other.id} reverses it already.")
        return [replace(line, amount=-line.amount) for line in mistaken.lines]

    words = read_words(reason, "The reason")
    head = d.AdjustmentProposed(by, now(), words.hash, 0, reverses=reversed_id)
    _propose(home, id_, head, words, lines, lambda _: True)


def approve(home: Home, id_: str, by: str) -> bool:
    """False if it had been approved already."""

    def attempt() -> bool:
        with home.views.current() as connection:
            adjustment = adjustment_named(home, id_)
            events, seen = adjustment.approve(by, now()), position_of(connection)
            if events and not adjustment.proposed.reverses:
                _require_still_owed(connection, adjustment.lines)
        answer = entries(adjustment_stream(id_), events, after=adjustment.version)
        home.journal.append(answer, seen, DECISIVE)
        return bool(events)

    return until_it_commits(attempt)


def decline(home: Home, id_: str, reason: str, by: str) -> None:
    words = read_words(reason, "The reason")

    def attempt() -> None:
        adjustment = adjustment_named(home, id_)
        if isinstance(first := adjustment.answer, d.AdjustmentDeclined):  # noqa: SIM102
            if (first.by, free_text.text_of(home.private, first.reason)) == (by, words.text):
                return
        events = adjustment.decline(words.hash, by, now())
        free_text.keep(home.private, words, _about(adjustment.lines))
        home.journal.append(entries(adjustment_stream(id_), events, after=adjustment.version))

    until_it_commits(attempt)


def _propose(
    home: Home,
    id_: str,
    head: d.AdjustmentProposed,
    words: Words,
    make_lines: Callable[[Connection], Lines],
    is_same: Callable[[Adjustment], bool],
) -> None:
    stream = adjustment_stream(read_id(id_, "A"))

    def attempt() -> None:
        with home.views.current() as connection:
            seen = position_of(connection)
            if home.journal.first_entry(stream):
                first = adjustment_named(home, id_)
                was = first.proposed
                is_a_retry = replace(was, at=head.at, reason=head.reason, lines=0) == head
                require_a_retry(home, was.reason, words, is_a_retry and is_same(first))
                return
            lines = make_lines(connection)
            rows = adjustment_queries.wallet_adjustments(
                connection, ((x.source, x.round) for x in lines)
            )
        lines = [
            replace(x, earlier_rows=tuple(rows.get((x.source, x.round, x.player), ())))
            for x in lines
        ]
        free_text.keep(home.private, words, _about(lines))
        events = [replace(head, at=now(), lines=len(lines)), *lines]
        home.journal.append(entries(stream, events), seen, DECISIVE)

    until_it_commits(attempt)


def _still_to_move(connection: Connection, found: Iterable[Standing]) -> Iterator[Standing]:
    """Yield the findings, without wallet shares of players who have had just what they were due.

    A wallet that paid the right amount disagrees with a round that recorded the wrong one. To
    adjust the wallet would then overpay the player, or leave them short.
    """
    rest = iter(found)
    while some := list(islice(rest, _FINDINGS_PER_READ)):
        outstanding = outstanding_in(connection, {each.position for each in some})
        for each in some:
            if each.finding.kind == "wallet":
                left = outstanding[each.position]
                owed = {(debt.player, debt.currency.code) for debt in left if debt.unresolved != 0}
                each.shares = [
                    share for share in each.shares if (share.player, share.currency.code) in owed
                ]
            yield each


def _lines(found: Iterable[Standing], proposal: Proposal) -> Iterator[d.AdjustmentListed]:
    for x in found:
        if x.book != "real":
            raise InputError("Play money is not adjusted. Its findings can be accepted.")
        for share in x.shares if x.state == "open" and not x.is_open else ():
            amount, by_hand = share.remaining, share.remaining is None
            amount = _typed(x, share, proposal) if amount is None else amount
            if x.round and (amount > 0 or (amount < 0 and (proposal.takes_back or by_hand))):
                corrects: d.Corrects = "wallet" if x.finding.kind == "wallet" else "settlement"
                yield d.AdjustmentListed(
                    *(x.source, x.round, x.finding.id, corrects, share.player),
                    *(share.currency.code, share.currency.digits, amount, by_hand),
                    wallet_net=share.wallet_net,
                )


def _typed(found: Standing, share: Share, proposal: Proposal) -> int:
    amount = proposal.by_hand.get((found.finding.id, share.player, share.currency.code))
    try:
        typed = share.currency.to_minor(amount or Decimal(0))
    except ValueError as error:
        raise InputError(f"For {share.player}, {error}.") from None
    if share.wallet_net is not None and typed * (typed + share.wallet_net) > 0:
        most = share.currency.format(-share.wallet_net)
        raise InputError(
            f"With no play on record, only what the wallet moved can be undone: {most}."
        )
    return typed


def _require_still_owed(connection: Connection, lines: Sequence[d.AdjustmentListed]) -> None:
    named = finding_queries.named(connection, list({line.finding for line in lines}))
    found = {each.finding.id: each for each in _still_to_move(connection, named.values())}
    for line in lines:
        now_is = found.get(line.finding)
        expected = (
            line.player,
            line.currency,
            None if line.by_hand else line.amount,
            line.wallet_net,
        )
        shares = now_is.shares if now_is else []
        if expected not in ((x.player, x.currency.code, x.remaining, x.wallet_net) for x in shares):
            raise InputError(
                f"Cannot approve it: the finding on {line.player} in round {line.round} has "
                f"{'changed' if now_is else 'gone'} since it was proposed. "
                "Decline it, and have it proposed afresh."
            )


def _about(lines: Sequence[d.AdjustmentListed]) -> set[str]:
    """A reason given for many rounds is about the fault, and is no one player's to erase."""
    players = {line.player for line in lines}
    return players if len(players) == 1 or len({(x.source, x.round) for x in lines}) == 1 else set()
