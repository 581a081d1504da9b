"""The `token` commands, which control access to the API and the metrics."""

from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.printing.output import say, say_json, say_on_stderr, say_table, warn
from domain.rules import Ruleset
from service.auth import tokens, users
from service.core.home import open_home


@click.group()
def token() -> None:
    """Manage the tokens of the API and the metrics."""


@token.command("add")
@click.argument("name")
@click.option(
    "--scope",
    type=click.Choice(get_args(tokens.Scope)),
    required=True,
    help="What it may do: post rounds and wallet rows, read everything, or read only /metrics.",
)
@options.source
@options.ruleset
@options.as_json
@click.pass_obj
def add_token(
    home_path: Path,
    name: str,
    scope: tokens.Scope,
    source: str | None,
    rules: Ruleset | None,
    as_json: bool,
) -> int:
    """Issue a token, and print it. It cannot be shown again."""
    name = users.read_name(name)
    with open_home(home_path, create=True) as home:
        secret = tokens.issue(home, name, scope, source=source, rules=rules, by=options.actor())
    if as_json:
        say_json({"name": name, "scope": scope, "token": secret})
    else:
        say(secret)
        say_on_stderr("Send it as `Authorization: Bearer TOKEN`. It cannot be shown again.")
    if scope == "post" and not source:
        warn("with no --source, it can post under any source's name.")
    return options.OK


@token.command("list")
@options.as_json
@click.pass_obj
def list_tokens(home_path: Path, as_json: bool) -> int:
    """List the tokens, without their secrets."""
    with open_home(home_path) as home:
        found = tokens.tokens(home)
    if as_json:
        for issued in found:
            say_json(_token_json(issued))
    elif found:
        header = "name", "scope", "source", "ruleset", ""
        say_table([header, *map(_token_row, found)], "<<<<<", indent="")
    else:
        say("There are no tokens.")
    return options.OK


def _token_json(issued: tokens.Token) -> dict[str, object]:
    return {
        "name": issued.name,
        "scope": issued.scope,
        "source": issued.source,
        "ruleset": issued.rules.name if issued.rules else None,
        "revoked": issued.is_revoked,
    }


def _token_row(issued: tokens.Token) -> tuple[str, ...]:
    ruleset = issued.rules.name if issued.rules else "-"
    note = "revoked" if issued.is_revoked else ""
    return issued.name, issued.scope, issued.source or "-", ruleset, note


@token.command()
@click.argument("name")
@click.pass_obj
def revoke(home_path: Path, name: str) -> int:
    """Make a token useless, at once and for good."""
    with open_home(home_path) as home:
        tokens.revoke(home, name, options.actor())
    say(f"The token {name} is revoked.")
    return options.OK
