"""The `user` commands, which control who may sign in to the dashboard."""

import sys
from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_table, say_wrapped
from cli.sign_in_options import warn_if_passwords_are_off
from service.auth import sessions, sso_users, users
from service.auth.users import ROLES, Role
from service.core.home import Home, open_home

DEFAULT_URL = "http://127.0.0.1:8021"

_url = click.option(
    "--url",
    metavar="URL",
    envvar="CUTCARD_URL",
    default=DEFAULT_URL,
    callback=options.parsed_with(options.read_url),
    help=f"The dashboard's address, for the link. [default: $CUTCARD_URL, or {DEFAULT_URL}]",
)


def sign_in_link(home: Home, name: str, url: str) -> str:
    """Issue a one-time code for a user, and return the link that signs in with it."""
    return f"{url}/sign-in?code={sessions.issue_link(home, name, options.actor())}"


@click.group()
def user() -> None:
    """Manage who may sign in to the dashboard."""


@user.command()
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), required=True, help="What the user may do.")
@click.option("--password", is_flag=True, help="Ask for a password, or read it from a pipe.")
@_url
@options.as_json
@click.pass_obj
def add(home_path: Path, name: str, role: Role, password: bool, url: str, as_json: bool) -> int:
    """Add a user, and print a one-time sign-in link. The user then chooses a password."""
    name = users.read_name(name)
    typed = _read_password() if password else None
    with open_home(home_path, create=True) as home:
        users.add_user(home, name, role, options.actor(), typed)
        address = None if password else sign_in_link(home, name, url)
    warn_if_passwords_are_off()
    if as_json:
        say_json({"user": name, "role": role, "link": address})
    else:
        say(f"Added the {role} {name}.")
        if address:
            _say_link(address)
    return options.OK


@user.command()
@click.argument("name")
@_url
@options.as_json
@click.pass_obj
def link(home_path: Path, name: str, url: str, as_json: bool) -> int:
    """Print a one-time sign-in link. It is for a user who has no password, or has lost it."""
    with open_home(home_path) as home:
        address = sign_in_link(home, name, url)
    warn_if_passwords_are_off()
    if as_json:
        say_json({"user": users.read_name(name), "link": address})
    else:
        _say_link(address)
    return options.OK


@user.command("list")
@options.as_json
@click.pass_obj
def list_users(home_path: Path, as_json: bool) -> int:
    """List the users."""
    with open_home(home_path) as home:
        found, identities = users.users(home), sso_users.identities(home)
    if as_json:
        for account in found:
            issuer, subject = identities.get(account.name, (None, None))
            say_json(
                {
                    "user": account.name,
                    "role": account.role,
                    "disabled": bool(account.is_disabled),
                    "has_password": bool(account.has_password),
                    "issuer": issuer,
                    "subject": subject,
                }
            )
    elif found:
        say_table(list(map(_user_row, found)), "<<<", indent="")
    else:
        say("There are no users. `cutcard user add NAME --role admin` adds one.")
    return options.OK


def _user_row(account: users.User) -> tuple[str, ...]:
    if account.is_disabled:
        note = "disabled"
    elif account.is_local:
        note = "" if account.has_password else "no password"
    else:
        note = "single sign-on"
    return account.name, account.role, note


@user.command("password")
@click.argument("name")
@click.pass_obj
def set_password(home_path: Path, name: str) -> int:
    """Set a password, and end the user's sessions. It is asked for, or read from a pipe."""
    with open_home(home_path) as home:
        known_name = users.local_user_named(home, name).name
        users.set_password(home, known_name, _read_password(), options.actor())
    warn_if_passwords_are_off()
    say("The password is set.")
    return options.OK


@user.command("role")
@click.argument("name")
@click.argument("role", type=click.Choice(ROLES))
@click.pass_obj
def set_role(home_path: Path, name: str, role: Role) -> int:
    """Give a user another role, at once."""
    with open_home(home_path) as home:
        users.set_role(home, name, role, options.actor())
    say(f"The role of {name} is now {role}.")
    return options.OK


@user.command()
@click.argument("name")
@click.pass_obj
def disable(home_path: Path, name: str) -> int:
    """Lock a user out, at once. The name stays taken, since it is on record."""
    with open_home(home_path) as home:
        users.set_disabled(home, name, is_disabled=True, by=options.actor())
    say(f"{name} can no longer sign in.")
    return options.OK


@user.command()
@click.argument("name")
@click.pass_obj
def enable(home_path: Path, name: str) -> int:
    """Let a disabled user sign in again."""
    with open_home(home_path) as home:
        users.set_disabled(home, name, is_disabled=False, by=options.actor())
    say(f"{name} can sign in again.")
    return options.OK


def _read_password() -> str:
    """Ask for a password, or read it from a pipe.

    It is never an argument, which the shell's history and the process list would show.
    """
    if sys.stdin is None or not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n") if sys.stdin else ""
    try:
        return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    except click.Abort:
        raise KeyboardInterrupt from None


def _say_link(address: str) -> None:
    say_wrapped("This link signs in once, within a day, while `cutcard serve` is running:")
    say(address)
