"""What the templates can use."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from flask import Flask, g, request, url_for

from domain.cards import card_name
from domain.money import Currency
from domain.scoring import total_in_words
from domain.times import from_microseconds
from domain.words import counted, in_a_row
from journal import free_text
from projections.activity import queries as activity_queries
from replay.verdict import UNCHECKED
from service.core.free_text import new_id
from service.core.home import now
from service.core.periods import zone_name
from service.jobs.wording import for_a_page
from web.rendering.zones import places
from web.requests.context import home, views, zone
from web.requests.paging import here
from web.requests.query import ignored_in_words


def set_up(app: Flask) -> None:
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    filters: list[Callable[..., Any]] = [when, for_an_input, number, amount, money, from_now]
    filters += [
        card_name,
        counted,
        in_a_row,
        total_in_words,
        from_microseconds,
        as_hex,
        cards_by_name,
        for_a_page,
    ]
    app.jinja_env.filters.update({each.__name__: each for each in filters})
    functions: list[Callable[..., Any]] = [
        here,
        new_id,
        typed,
        filter_value,
        places,
        ignored_in_words,
        was_refused,
        written,
        may,
        now,
        zone,
    ]
    functions += [round_url, between, zone_name, words_without_a_form]
    app.jinja_env.globals.update({each.__name__: each for each in functions}, UNCHECKED=UNCHECKED)


def when(time: datetime, seconds: bool = True) -> str:
    return time.astimezone(zone()).strftime(f"%Y-%m-%d %H:%M{':%S' * seconds} %Z")


def for_an_input(time: datetime | None) -> str:
    return time.astimezone(zone()).strftime("%Y-%m-%dT%H:%M") if time else ""


def from_now(time: datetime) -> str:
    span = abs(time - now())
    if span < timedelta(minutes=1):
        return "just now"
    unit, name = next(
        (x for x in ((timedelta(1), "day"), (timedelta(hours=1), "hour")) if span >= 2 * x[0]),
        (timedelta(minutes=1), "minute"),
    )
    return f"{'in ' * (time > now())}{counted(span // unit, name)}{' ago' * (time <= now())}"


def number(count: int) -> str:
    return f"{count:,}"


def amount(minor: int, currency: Currency) -> str:
    return f"{currency.to_major(minor):,f}"


def money(minor: int, currency: Currency) -> str:
    return f"{amount(minor, currency)} {currency.code}"


def as_hex(text: str) -> str:
    """For an id in the name of a field, where a browser would change a line break."""
    return text.encode().hex()


def cards_by_name(text: str) -> str:
    """A player does not know that JH is the jack of hearts."""
    return re.sub(r"\b[A2-9TJQKX][SHDC]\b", lambda card: card_name(card[0]), text)


def may(role: Any) -> bool:
    return "session" in g and bool(g.session.user.may(role))


def round_url(source: str, round_id: str, endpoint: str = "replay.page") -> str:
    return url_for(endpoint, source=source, id=round_id)


def between(period: tuple[int, int]) -> dict[str, str]:
    """As the list of rounds takes it."""
    start, end = (
        from_microseconds(us).astimezone(UTC).strftime("%Y-%m-%dT%H:%MZ") for us in period
    )
    return {"from": start, "to": end}


def was_refused(action: str) -> bool:
    return "refusal" in g and bool(request.form) and request.path == action.partition("?")[0]


def typed(action: str, name: str, default: str | None = "") -> str:
    """What a refused form held, so that nothing typed is lost."""
    if not was_refused(action):
        return default or ""
    g.setdefault("given_back", set()).add(name)
    return request.form.get(name, "")


def filter_value(name: str, in_force: object) -> object:
    """Return what a filter's field shows: what was typed, if the filters were refused."""
    return request.args.get(name, in_force) if "refused_filters" in g else in_force


def words_without_a_form() -> list[str]:
    """The form may be gone from the page, if someone else has acted first."""
    lost = {"reason", "note", "words"} - g.get("given_back", set())
    return [text for name, text in request.form.items() if name in lost and text.strip()]


def written(hash_: str, *players: str) -> tuple[str | None, str]:
    """The words, or else why they cannot be shown."""
    if (text := free_text.text_of(home().private, hash_)) is not None:
        return text, ""
    with views() as connection:
        if any(activity_queries.was_erased(connection, player) for player in players):
            return None, "These words have been erased."
    return None, "These words are not in the private store, or are not the ones that were sealed."
