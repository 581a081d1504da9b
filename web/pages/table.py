"""The table: its page, the moves that it sends, and the user's own rounds."""

from flask import Blueprint, Response, jsonify, render_template
from flask.typing import ResponseReturnValue

from domain.clauses import clauses
from domain.errors import RefusedError
from domain.rules import digest_of
from domain.streams import TABLE_SOURCE
from domain.table.limits import bankroll_of, chips_of, limits_of
from importers.parsing.fields import MAX_TEXT_LENGTH
from projections.queries import search
from projections.runner.views import position_of
from service.jobs.wording import for_a_page
from service.play import games, moves, seats
from service.play.moves import StaleMoveError
from service.play.table_view import table_json
from service.rounds.hand_summaries import summarise_hands
from web.requests.access import needs
from web.requests.context import home, user, views
from web.requests.fields import cursor, text
from web.requests.inputs import ZonedAddress, from_address
from web.requests.moves import move_in_request
from web.requests.paging import ROWS_PER_PAGE, Page, by_cursor

pages = Blueprint("table", __name__)

MAX_MOVE_BYTES = 10_000
LATEST_ROUNDS = 5


@pages.get("/table")
@needs("player")
def page() -> str:
    seat = seats.seat_of(home(), user(), _game())
    chips = chips_of(seat.rules)
    smallest_bet, _ = limits_of(seat.rules)
    second_chip = chips[:2][-1]
    return render_template(
        "table.html",
        seat=seat,
        rules=seat.rules,
        currency=seat.account.currency,
        digest=digest_of(seat.rules),
        clauses=clauses(seat.rules),
        chips=chips,
        picked=smallest_bet if seat.rules.min_bet else second_chip,
        bankroll=bankroll_of(seat.rules),
        games=seats.games_of(home(), user(), seat),
        key=home().journal.keys.verifier(),
    )


@pages.get("/table.json")
@needs("player")
def as_json() -> Response:
    return jsonify(table_json(home(), moves.look(home(), user(), _game())))


@pages.post("/table/move.json")
@needs("player", MAX_MOVE_BYTES)
def move() -> ResponseReturnValue:
    """Make a move, and return the table. An error comes with it too, for the page to draw."""
    game, sent = _game(), move_in_request()
    try:
        return jsonify(table_json(home(), moves.play(home(), user(), game, sent)))
    except (StaleMoveError, RefusedError) as error:
        table = table_json(home(), moves.look(home(), user(), game, sent))
        status = 409 if isinstance(error, StaleMoveError) else 422
        return jsonify(error=for_a_page(str(error)), problems=[], table=table), status


@pages.get("/table/rounds")
@needs("player")
def rounds() -> str:
    return _own_rounds("own_rounds.html", ROWS_PER_PAGE)


@pages.get("/table/latest")
@needs("player")
def latest() -> str:
    """Return the latest rounds as a part of the table's page.

    It is a request of its own, so that a move never waits for the referee.
    """
    return _own_rounds("own_list.html", LATEST_ROUNDS)


def _own_rounds(template: str, size: int) -> str:
    player, before = user().name, from_address(cursor=cursor(2))["cursor"]
    own = search.Filters(player=player, source=TABLE_SOURCE, book="play")
    with views() as connection:
        found = search.list_rounds(connection, own, size + 1, before)
        stop = position_of(connection)
    hands = summarise_hands(home(), [row.stream for row in found], player, stop)
    page = Page(found, by_cursor, size)
    return render_template(template, page=page, player=player, hands=hands)


class _GameAddress(ZonedAddress):
    game = text(limit=2 * MAX_TEXT_LENGTH)


def _game() -> str:
    """Return the game that the address names, or else the first on offer."""
    return games.name_for(home(), user().name, from_address(_GameAddress)["game"])
