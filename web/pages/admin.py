"""The admins' lists of users and tokens, where access can be taken away and never given.

An admin who could add, enable or promote a user could be both people of an approval.
"""

from operator import attrgetter

from flask import Blueprint, flash, render_template

from projections.activity.queries import last_sign_ins
from service.auth import sso_users, tokens, users
from web.requests.access import needs
from web.requests.context import home, user, views
from web.requests.fields import Verbatim, text
from web.requests.forms import action
from web.requests.inputs import from_address, from_form
from web.requests.lagging import may_lag
from web.requests.paging import ROWS_PER_PAGE, Page, current_url

pages = Blueprint("admin", __name__)

_by_name = attrgetter("name")


@pages.get("/users")
@needs("admin")
@may_lag
def list_users() -> str:
    part, after = _search()
    page = Page(users.users(home(), part, after, ROWS_PER_PAGE + 1), _by_name)
    names = list(map(_by_name, page.rows))
    with views() as connection:
        signed_in = last_sign_ins(connection, names)
    identities = sso_users.identities(home(), names)
    return render_template(
        "users.html", page=page, q=part, signed_in=signed_in, identities=identities
    )


@pages.get("/tokens")
@needs("admin")
def list_tokens() -> str:
    part, after = _search()
    page = Page(tokens.tokens(home(), part, after, ROWS_PER_PAGE + 1), _by_name)
    return render_template("tokens.html", page=page, q=part, purposes=tokens.PURPOSES)


@action(pages, "/users/disable", "admin", page="admin.list_users")
def disable() -> str:
    name = users.user_named(home(), from_form(name=Verbatim())["name"]).name
    users.set_disabled(home(), name, is_disabled=True, by=user().name, by_an_admin=True)
    flash(f"{name} is disabled, and their sessions have ended.")
    return _same_page_of("admin.list_users")


@action(pages, "/tokens/revoke", "admin", page="admin.list_tokens")
def revoke() -> str:
    name = users.read_name(from_form(name=Verbatim())["name"])
    tokens.revoke(home(), name, user().name)
    flash(f"The token {name} is revoked.")
    return _same_page_of("admin.list_tokens")


def _search() -> tuple[str, str]:
    """Return the part of a name to look for, and the name after which the page begins."""
    query = from_address(q=text(), cursor=text())
    return query["q"] or "", query["cursor"] or ""


def _same_page_of(endpoint: str) -> str:
    return current_url(endpoint, cursor=_search()[1])
