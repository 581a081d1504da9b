"""The page that lists the games at the table, and offers or withdraws one."""

from flask import Blueprint, flash, render_template, url_for

from domain.errors import CutcardError, InputError
from domain.rules import digest_of
from importers.rulesets.loading import typed_ruleset
from service.play import games
from web.requests.access import needs
from web.requests.context import home, user
from web.requests.fields import Verbatim, text
from web.requests.forms import action
from web.requests.inputs import from_form

pages = Blueprint("games", __name__)


@pages.get("/games")
@needs("viewer")
def page() -> str:
    return render_template("games.html", games=games.on_offer(home()), digest_of=digest_of)


@action(pages, "/games/offer", "analyst", page="games.page")
def offer() -> str:
    try:
        rules = typed_ruleset(from_form(rules=Verbatim())["rules"])
    except CutcardError as error:
        raise InputError(str(error)) from None
    games.offer(home(), rules, user().name)
    flash(f"{rules.name} is on offer to every user.")
    return url_for("table.page", game=rules.name)


@action(pages, "/games/withdraw", "analyst", page="games.page")
def withdraw() -> str:
    game = from_form(game=text(required=True))["game"]
    games.withdraw(home(), game, user().name)
    flash(f"{game} takes no more bets. Rounds in play can be finished.")
    return url_for("games.page")
