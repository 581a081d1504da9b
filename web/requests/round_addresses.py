"""The schemas of the addresses that name a round or a list of rounds, for pages and the API."""

from typing import Any, get_args

from marshmallow import Schema, ValidationError, post_load, pre_load

from domain.events import Book
from domain.rounds.record import Status
from domain.streams import RoundKey
from domain.tags import Tags, read_tags
from importers.parsing.fields import MAX_TEXT_LENGTH, read_text
from projections.findings.resolution import State
from projections.queries.search import OWED, Filters
from projections.rounds.coverage import REASON_KINDS
from projections.rounds.tags import unknown_tag_in_words
from replay.verdict import KINDS, UNCHECKED, Outcome
from service.play import seats
from web.requests import fields
from web.requests.context import home, user, views
from web.requests.fields import choice, parsed, read_stake, read_time, text
from web.requests.inputs import ZonedAddress, from_address, to_utc

FINDING_STATES = ("unresolved", *get_args(State))


def _read_reason(value: str) -> str:
    if value.partition(":")[0] not in REASON_KINDS:
        raise ValueError(f"must be KIND or KIND:WORD, with a KIND of {', '.join(REASON_KINDS)}")
    return read_text(value, 2 * MAX_TEXT_LENGTH)


def read_tag_filter(value: str) -> Tags:
    """Read the parameter `tag`. A name that no round has is refused, since it is likely a typo."""
    try:
        tags = read_tags([value])
    except ValueError as error:
        raise ValueError(f"cannot be read: {error}") from None
    with views() as connection:
        if problem := unknown_tag_in_words(connection, tags):
            raise ValueError(f"cannot match. {problem.removesuffix('.')}")
    return tags


class RoundFilters(ZonedAddress):
    """The address of a list of rounds. It loads as `filters`, with any `cursor` and `limit`."""

    q = text("A whole round id, SOURCE/ID or player id.", limit=fields.MAX_REFERENCE_LENGTH)
    player = text()
    start = parsed(read_time, "Played, or else recorded, from this day or time.", data_key="from")
    end = parsed(read_time, "Before this time, or up to the end of this day.", data_key="to")
    table = text()
    source = text()
    ruleset = text(limit=2 * MAX_TEXT_LENGTH)
    verdict = choice(get_args(Outcome))
    status = choice(get_args(Status))
    book = choice(get_args(Book))
    import_id = parsed(read_text, "An import that recorded it, or added to it.", data_key="import")
    unchecked = choice(UNCHECKED, "This check could not be made.")
    reason = parsed(
        _read_reason, "Why it is not verified: a reason's KIND:WORD, or KIND if it has no word."
    )
    tag = parsed(
        read_tag_filter,
        "NAME=VALUE, or NAME= for rounds that lack the tag. Repeat it, or put semicolons between.",
    )
    currency = parsed(lambda code: read_text(code).upper())
    min_stake = parsed(read_stake, "Staked in one currency: by the player asked for, or by all.")
    max_stake = parsed(read_stake)
    kind = choice(KINDS, "It has a finding of this kind.")
    incident = text("It has a finding in this incident.")
    state = choice(FINDING_STATES, "It has a finding in this state.")
    owed = choice(OWED, "It has an unresolved finding that leaves a player so.")
    cursor = fields.cursor(2)

    def finish(self, data: dict[str, Any]) -> dict[str, Any]:
        paging: dict[str, Any] = {
            name: data.pop(name) for name in ("cursor", "limit") if name in data
        }
        data |= {"start": to_utc(data["start"]), "end": to_utc(data["end"], end_of_day=True)}
        if data["start"] and data["end"] and data["start"] > data["end"]:
            raise ValidationError("is before the start", "to")
        return {"filters": Filters(**data), **paging}


class RoundAddress(Schema):
    """The address of one round. It loads as the text ID, or SOURCE/ID."""

    # In the query, not the path: an id may hold anything, and browsers rewrite `..` in a path.
    source = fields.source("Needed where two sources share the id.")
    id = text(required=True)

    @post_load
    def finish(self, data: dict[str, Any], **_: Any) -> Any:
        return "/".join(filter(None, (data["source"], data["id"])))


class EvidenceAddress(RoundAddress):
    """The address of a round's evidence. It loads as the round's text, and any player."""

    player = text("Gives this player's copy, which names nobody else.")

    @pre_load
    def refuse_a_blank_player(self, data: Any, **_: Any) -> Any:
        """Other blanks count as left out. This one would hand out every player's bets."""
        if "player" in data and not data["player"].strip():
            raise ValidationError("is empty. Leave it out for every player's bets", "player")
        return data

    @post_load
    def finish(self, data: dict[str, Any], **_: Any) -> Any:
        return super().finish(data), data["player"]


def round_in_address() -> str:
    """Return the round that the address names. A player may name only their own."""
    reference: str = from_address(RoundAddress)
    return reference if user().may("viewer") else seats.own_round(home(), user().name, reference)


def round_key_in_address() -> RoundKey:
    """Return the source and id exactly as the address has them, as in one of our own links."""
    query = from_address(Schema, source=fields.Verbatim(), id=fields.Verbatim())
    return query["source"], query["id"]
