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
from service.rounds.hand_summaries import hands_in
from web.requests.context import home, user, views
from web.requests.gate import needs
from web.requests.inputs import cursor, from_address, text
from web.requests.moves import move_in_request
from web.requests.paging import ROWS_PER_PAGE, Page

pages = Blueprint("table", __name__)

MAX_MOVE_BYTES = 10_000
LATEST_ROUNDS = 5


@pages.get("/table")
@needs("player")
def page() -> str:
    seat = seats.seat_of(home(), user(), _game())
    chips, (smallest, _) = chips_of(seat.rules), limits_of(seat.rules)
    return render_template(
        "table.html",
        seat=seat,
        rules=seat.rules,
        currency=seat.account.currency,
        digest=digest_of(seat.rules),
        clauses=clauses(seat.rules),
        chips=chips,
        picked=smallest if seat.rules.min_bet else chips[:2][-1],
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
    game, sent = _game(), move_in_request()
    try:
        return jsonify(table_json(home(), moves.play(home(), user(), game, sent)))
    except (StaleMoveError, RefusedError) as error:
        as_it_is = table_json(home(), moves.look(home(), user(), game, sent))
        status = 409 if isinstance(error, StaleMoveError) else 422
        return jsonify(error=for_a_page(str(error)), problems=[], table=as_it_is), status


@pages.get("/table/rounds")
@needs("player")
def rounds() -> str:
    return _own_rounds("own_rounds.html", ROWS_PER_PAGE)


@pages.get("/table/latest")
@needs("player")
def latest() -> str:
    """A part of the table's page, apart from the moves so that they never wait for the referee."""
    return _own_rounds("own_list.html", LATEST_ROUNDS)


def _own_rounds(template: str, size: int) -> str:
    player, before = user().name, from_address(cursor=cursor(2))["cursor"]
    his = search.Filters(player=player, source=TABLE_SOURCE, book="play")
    with views() as connection:
        found, stop = search.list_rounds(connection, his, size + 1, before), position_of(connection)
    hands = hands_in(home(), [x.stream for x in found], player, stop)
    page = Page(found, lambda x: x.cursor, size)
    return render_template(template, page=page, player=player, hands=hands)


def _game() -> str:
    named: str | None = from_address(game=text(limit=2 * MAX_TEXT_LENGTH))["game"]
    return games.name_for(home(), user().name, named)
