"""The filters and functions that templates can use."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from flask import Flask, g, request, url_for

from domain.cards import card_name
from domain.money import Currency, subtotals
from domain.scoring import total_in_words
from domain.tags import tag_text
from domain.times import from_microseconds
from domain.words import counted, join_with_and
from journal import free_text
from projections.activity import queries as activity_queries
from projections.rounds.coverage import OVERLAP_NOTE
from replay.reasons import reasons_in_brief
from replay.verdict import UNCHECKED
from service.auth.two_people import why_not_two_people
from service.auth.users import Role
from service.casework import cases
from service.core.free_text import Erasure, erasure_of, new_id
from service.core.home import now
from service.core.periods import zone_name
from service.core.settings import settings_of
from service.filings.figures import as_cell
from service.filings.records import subject_in_words
from service.jobs.wording import for_a_page
from web.rendering.offline import card_image
from web.requests.context import home, user, views, zone
from web.requests.ignored_parameters import ignored_in_words
from web.requests.paging import current_url
from web.requests.signing_in import ways_in
from web.requests.zones import places


def set_up(app: Flask) -> None:
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(
        amount=amount,
        as_hex=as_hex,
        card_name=card_name,
        cards_by_name=cards_by_name,
        counted=counted,
        figure=figure,
        for_a_page=for_a_page,
        for_an_input=for_an_input,
        from_microseconds=from_microseconds,
        from_now=from_now,
        join_with_and=join_with_and,
        local_time=local_time,
        money=money,
        number=number,
        owed_in_all=owed_in_all,
        reasons_in_brief=reasons_in_brief,
        subject_in_words=subject_in_words,
        tag_text=tag_text,
        total_in_words=total_in_words,
    )
    app.jinja_env.globals.update(
        OVERLAP_NOTE=OVERLAP_NOTE,
        UNCHECKED=UNCHECKED,
        card_image=card_image,
        current_url=current_url,
        erasure_for=erasure_for,
        filter_value=filter_value,
        ignored_in_words=ignored_in_words,
        may=may,
        new_id=new_id,
        now=now,
        orphaned_texts=orphaned_texts,
        period_filters=period_filters,
        places=places,
        possible_owners=possible_owners,
        read_free_text=read_free_text,
        round_url=round_url,
        typed=typed,
        was_refused=was_refused,
        ways_in=ways_in,
        why_not_approve=why_not_approve,
        write_offs_take_two=write_offs_take_two,
        zone=zone,
        zone_name=zone_name,
    )


def local_time(time: datetime, seconds: bool = True) -> str:
    """Write a time in the request's zone."""
    return time.astimezone(zone()).strftime(f"%Y-%m-%d %H:%M{':%S' if seconds else ''} %Z")


def for_an_input(time: datetime | None) -> str:
    """Write a time as the value of a `datetime-local` field."""
    return time.astimezone(zone()).strftime("%Y-%m-%dT%H:%M") if time else ""


def from_now(time: datetime) -> str:
    """Say how far off a time is, as in "3 hours ago" or "in 2 days"."""
    span = abs(time - now())
    if span < timedelta(minutes=1):
        return "just now"
    if span >= timedelta(days=2):
        length = counted(span.days, "day")
    elif span >= timedelta(hours=2):
        length = counted(span // timedelta(hours=1), "hour")
    else:
        length = counted(span // timedelta(minutes=1), "minute")
    return f"in {length}" if time > now() else f"{length} ago"


def number(count: int) -> str:
    return f"{count:,}"


def figure(value: Decimal | str, sign: str = "") -> str:
    """Write a report's figure. With "+" as `sign`, one above zero has a plus."""
    cell = as_cell(value) if isinstance(value, str) else value
    return f"{cell:{sign},f}" if isinstance(cell, Decimal) else str(cell)


def amount(minor: int, currency: Currency) -> str:
    return f"{currency.to_major(minor):,f}"


def money(minor: int, currency: Currency) -> str:
    return f"{amount(minor, currency)} {currency.code}"


def owed_in_all(debts: Iterable[Any], name: str) -> list[tuple[int | None, Currency]]:
    """Add up the attribute `name` of many debts. Underpaid, overpaid and unknown stay apart."""
    amounts = [(getattr(debt, name), debt.currency) for debt in debts]
    totals = sorted(subtotals(amounts), key=lambda total: (total.currency, total.amount < 0))
    unknown = [(None, currency) for amount, currency in amounts if amount is None]
    return [*((total.amount, total.currency) for total in totals), *unknown[-1:]]


def as_hex(text: str) -> str:
    """Encode an id for the name of a form's field, where a browser would change a line break."""
    return text.encode().hex()


def cards_by_name(text: str) -> str:
    """Spell out the cards in a text, since a player does not know that JH is the jack of hearts."""
    return re.sub(r"\b[A2-9TJQKX][SHDC]\b", lambda card: card_name(card[0]), text)


def may(role: Role) -> bool:
    """Return whether the signed-in user has this role, or one above it."""
    return "session" in g and bool(g.session.user.may(role))


def possible_owners() -> list[str]:
    return cases.possible_owners(home())


def why_not_approve(proposer: str) -> str | None:
    """Return why the signed-in user cannot be the second person for this one, if they cannot."""
    return why_not_two_people(home(), proposer, user().name)


def write_offs_take_two() -> bool:
    return settings_of(home()).two_person_write_off


def round_url(
    source: str, round_id: str, endpoint: str = "replay.page", player: str | None = None
) -> str:
    return url_for(endpoint, source=source, id=round_id, player=player)


def period_filters(period: tuple[int, int]) -> dict[str, str]:
    """Return a period in microseconds as the `from` and `to` of the list of rounds."""
    start, end = (
        from_microseconds(time).astimezone(UTC).strftime("%Y-%m-%dT%H:%MZ") for time in period
    )
    return {"from": start, "to": end}


def was_refused(action: str) -> bool:
    """Return whether the form with this target has just been sent and refused."""
    return "form_error" in g and bool(request.form) and request.path == action.partition("?")[0]


def typed(action: str, name: str, default: str | None = "") -> str:
    """Return what a field held if its form was just refused, so that nothing typed is lost."""
    if not was_refused(action):
        return default or ""
    g.setdefault("refilled_fields", set()).add(name)
    return request.form.get(name, "")


def filter_value(name: str, in_force: object) -> object:
    """Return what a filter's field shows: what was typed, if the filters were refused."""
    return request.args.get(name, in_force) if "refused_filters" in g else in_force


def orphaned_texts() -> list[str]:
    """Return what was written in a refused form that is no longer on the page.

    A form can be gone because someone else has acted first.
    """
    lost = {"reason", "note", "words"} - g.get("refilled_fields", set())
    return [text for name, text in request.form.items() if name in lost and text.strip()]


def erasure_for(player: str) -> Erasure:
    """Return what the form that erases a player's free text has to warn of."""
    with views() as connection:
        return erasure_of(home(), connection, player)


def read_free_text(hash_: str, *players: str) -> tuple[str | None, str]:
    """Return the text with this hash and "", or else None and why it cannot be shown."""
    if (text := free_text.text_of(home().private, hash_)) is not None:
        return text, ""
    with views() as connection:
        if any(activity_queries.was_erased(connection, player) for player in players):
            return None, "These words have been erased."
    return None, "These words are not in the private store, or are not the ones that were sealed."
