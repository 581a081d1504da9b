"""The `token` commands, which control access to the API and the metrics."""

from pathlib import Path
from typing import get_args

import click

from cli import options
from cli.printing.output import complain, say, say_json, say_table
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
@click.argument("name")
@click.pass_obj
def revoke(path: Path, name: str) -> int:
    """Make a token useless, at once and for good."""
    with open_home(path) as home:
        tokens.revoke(home, name, options.who())
    say(f"The token {name} is revoked.")
    return options.ALL_WELL
