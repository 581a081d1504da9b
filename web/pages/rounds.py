"""The list of rounds, with its search and filters, and its download."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple, get_args

from flask import Blueprint, Response, g, redirect, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import Connection

from domain.rounds.record import Status
from projections.ledger import accounts
from projections.queries import search
from projections.rounds import counts
from projections.runner.views import position_of
from projections.wallet.queries import player_named_by
from replay.verdict import KINDS, Outcome
from service.core.home import now
from service.reports import downloads
from service.rounds.hand_summaries import summarise_hands
from web.requests.access import needs
from web.requests.context import home, views, zone
from web.requests.downloads import send_list
from web.requests.inputs import from_address
from web.requests.lagging import may_lag
from web.requests.paging import ROWS_PER_PAGE, Page, current_url
from web.requests.round_addresses import FINDING_STATES, RoundFilters

pages = Blueprint("rounds", __name__)

_MOST_EVENTS_FOR_HANDS = 500  # A player's hands take reading the whole round, with all its players.

_CHOICES = {
    "verdict": get_args(Outcome),
    "kind": KINDS,
    "status": get_args(Status),
    "state": FINDING_STATES,
}


class _DaysAgo(NamedTuple):
    """A recent period that the page has a button for, in days before today."""

    label: str
    first: int
    last: int


_RECENT = {
    "today": _DaysAgo("Today", 0, 0),
    "yesterday": _DaysAgo("Yesterday", 1, 1),
    "last-7": _DaysAgo("The last 7 days", 6, 0),
}


@pages.get("/rounds")
@needs("viewer")
@may_lag
def page() -> ResponseReturnValue:
    days = request.args.to_dict().get("days")  # In a copy, so that any other counts as ignored.
    if days in _RECENT and "refused_filters" not in g:
        return redirect(_with_dates(_RECENT[days]))
    query = from_address(RoundFilters)
    filters = query["filters"]
    with views() as connection:
        player = _player_asked_for(connection, filters)
        found = Page.of(
            *search.page_of_rounds(connection, filters, ROWS_PER_PAGE, query["cursor"], player)
        )
        choices = counts.filter_choices(connection)
        if player and not accounts.accounts_of(connection, player):
            player = None
        stop = position_of(connection)
    streams = [row.stream for row in found.rows if row.events <= _MOST_EVENTS_FOR_HANDS]
    return render_template(
        "rounds.html",
        page=found,
        filters=filters,
        recent=_RECENT,
        hands=summarise_hands(home(), streams, player, stop) if player else {},
        player=player,
        has_own_amounts=any(player in row.players for row in found.rows),
        choices=_CHOICES
        | {column.removesuffix("_name"): names for column, names in choices.items()},
    )


def _player_asked_for(connection: Connection, filters: search.Filters) -> str | None:
    """Return whose amounts to list. A search may be for a player, or by their id for a round."""
    return filters.player or (filters.q and player_named_by(connection, filters.q)) or filters.q


def _with_dates(days: _DaysAgo) -> str:
    """Return this address with the days as dates in its zone, so that it can be shared."""
    from_address()  # For its zone.
    today = now().astimezone(zone()).date()
    dates = {"from": today - timedelta(days.first), "to": today - timedelta(days.last)}
    return current_url(endpoint=None, days=None, **dates)


@pages.get("/rounds.csv")
@needs("viewer")
def sheet() -> Response:
    filters = from_address(RoundFilters)["filters"]
    time_zone = zone()

    def rows(connection: Connection) -> Iterable[downloads.Row]:
        player = _player_asked_for(connection, filters)
        return downloads.rounds(search.every_round(connection, filters, player), time_zone)

    return send_list("rounds.csv", rows)
