"""Commands on who may use the dashboard and the API: `user` and `token`."""

import sys
from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.printing.output import complain, say, say_json, say_table, say_wrapped
from domain.rules import Ruleset
from service.auth import sessions, tokens, users
from service.auth.users import ROLES, Role
from service.core.home import Home, open_home

DEFAULT_URL = "http://127.0.0.1:8021"

_name = click.argument("name")
_url = click.option(
    "--url",
    metavar="URL",
    envvar="CUTCARD_URL",
    default=DEFAULT_URL,
    callback=options.read_url,
    help=f"The dashboard's address, for the link. [default: $CUTCARD_URL, or {DEFAULT_URL}]",
)


def sign_in_link(home: Home, name: str, url: str) -> str:
    return f"{url}/sign-in?code={sessions.issue_link(home, name, options.who())}"


@click.group()
def user() -> None:
    """Manage who may sign in to the dashboard."""


@user.command()
@_name
@click.option("--role", type=click.Choice(ROLES), required=True, help="What the user may do.")
@click.option("--password", is_flag=True, help="Ask for a password, or read it from a pipe.")
@_url
@options.as_json
@click.pass_obj
def add(path: Path, name: str, role: Role, password: bool, url: str, as_json: bool) -> int:
    """Add a user, and print a one-time link to sign in and choose a password."""
    name, typed = users.read_name(name), _read_password() if password else None
    with open_home(path, create=True) as home:
        users.add_user(home, name, role, options.who(), typed)
        address = None if password else sign_in_link(home, name, url)
    if as_json:
        say_json({"user": name, "role": role, "link": address})
    else:
        say(f"Added the {role} {name}.")
        if address:
            _say_link(address)
    return options.ALL_WELL


@user.command()
@_name
@_url
@options.as_json
@click.pass_obj
def link(path: Path, name: str, url: str, as_json: bool) -> int:
    """Print a one-time sign-in link, for a user who has no password or has lost it."""
    with open_home(path) as home:
        address = sign_in_link(home, name, url)
    if as_json:
        say_json({"user": users.read_name(name), "link": address})
    else:
        _say_link(address)
    return options.ALL_WELL


@user.command("list")
@options.as_json
@click.pass_obj
def list_users(path: Path, as_json: bool) -> int:
    """List the users."""
    with open_home(path) as home:
        found = users.users(home)
    if as_json:
        for x in found:
            flags = {"disabled": bool(x.is_disabled), "has_password": bool(x.has_password)}
            say_json({"user": x.name, "role": x.role} | flags)
    elif found:
        notes = [
            "disabled" if x.is_disabled else "no password" * (not x.has_password) for x in found
        ]
        say_table([(x.name, x.role, note) for x, note in zip(found, notes, strict=True)], "<<<", "")
    else:
        say("There are no users. `cutcard user add NAME --role admin` adds one.")
    return options.ALL_WELL


@user.command("password")
@_name
@click.pass_obj
def set_password(path: Path, name: str) -> int:
    """Set a password, which is asked for or read from a pipe, and end the user's sessions."""
    with open_home(path) as home:
        users.set_password(home, users.user_named(home, name).name, _read_password(), options.who())
    say("The password is set.")
    return options.ALL_WELL


@user.command("role")
@_name
@click.argument("role", type=click.Choice(ROLES))
@click.pass_obj
def set_role(path: Path, name: str, role: Role) -> int:
    """Give a user another role, at once."""
    with open_home(path) as home:
        users.set_role(home, name, role, options.who())
    say(f"The role of {name} is now {role}.")
    return options.ALL_WELL


@user.command()
@_name
@click.pass_obj
def disable(path: Path, name: str) -> int:
    """Lock a user out, at once. The name stays taken, since it is on record."""
    with open_home(path) as home:
        users.set_disabled(home, name, True, options.who())
    say(f"{name} can no longer sign in.")
    return options.ALL_WELL


@user.command()
@_name
@click.pass_obj
def enable(path: Path, name: str) -> int:
    """Let a disabled user sign in again."""
    with open_home(path) as home:
        users.set_disabled(home, name, False, options.who())
    say(f"{name} can sign in again.")
    return options.ALL_WELL


@click.group()
def token() -> None:
    """Manage the tokens of the API and the metrics."""


@token.command("add")
@_name
@click.option(
    "--scope",
    type=click.Choice(get_args(tokens.Scope)),
    required=True,
    help="post sends rounds and wallet rows, read fetches all, and metrics only /metrics.",
)
@options.source
@options.ruleset
@options.as_json
@click.pass_obj
def add_token(
    path: Path,
    name: str,
    scope: tokens.Scope,
    source: str | None,
    rules: Ruleset | None,
    as_json: bool,
) -> int:
    """Issue a token, and print it. It cannot be shown again."""
    name = users.read_name(name)
    with open_home(path, create=True) as home:
        secret = tokens.issue(home, name, scope, source, rules, options.who())
    if as_json:
        say_json({"name": name, "scope": scope, "token": secret})
    else:
        say(secret)
        complain("Send it as `Authorization: Bearer TOKEN`. It cannot be shown again.")
    if scope == "post" and not source:
        complain("Warning: with no --source, it can post under any source's name.")
    return options.ALL_WELL


@token.command("list")
@options.as_json
@click.pass_obj
def list_tokens(path: Path, as_json: bool) -> int:
    """List the tokens, without their secrets."""
    with open_home(path) as home:
        found = tokens.tokens(home)
    rows = [
        {"name": x.name, "scope": x.scope, "source": x.source, "ruleset": x.rules and x.rules.name}
        for x in found
    ]
    if as_json:
        for row, x in zip(rows, found, strict=True):
            say_json(row | {"revoked": x.is_revoked})
    elif found:
        cells = [
            (*(str(cell or "-") for cell in row.values()), "revoked" * x.is_revoked)
            for row, x in zip(rows, found, strict=True)
        ]
        say_table([(*rows[0], ""), *cells], "<<<<<", "")
    else:
        say("There are no tokens.")
    return options.ALL_WELL


@token.command()
@_name
@click.pass_obj
def revoke(path: Path, name: str) -> int:
    """Make a token useless, at once and for good."""
    with open_home(path) as home:
        tokens.revoke(home, name, options.who())
    say(f"The token {name} is revoked.")
    return options.ALL_WELL


def _read_password() -> str:
    """Never an argument, which the shell's history and the process list would show."""
    if sys.stdin is None or not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n") if sys.stdin else ""
    try:
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    except click.Abort:
        raise KeyboardInterrupt from None


def _say_link(address: str) -> None:
    say_wrapped("This link signs in once, within a day, while `cutcard serve` is running:")
    say(address)
