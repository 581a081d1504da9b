"""Commands on the games: `rules` and `simulate`."""

import secrets
from pathlib import Path

import click

from cli import options
from cli.output import counted, progress_bar, say, say_json, say_table, say_wrapped
from cli.summary import say_report
from domain.clauses import clauses
from domain.rules import Ruleset, digest_of
from importers.rulesets import game, game_names, load_ruleset, settings_of
from projections.summary import summarise
from service import simulating
from service.home import open_sandbox

DEFAULT_GAME = "five-box"


@click.command("rules")
@click.argument("name", metavar="[NAME_OR_FILE]", required=False)
@options.as_json
def rules_(name: str | None, as_json: bool) -> int:
    """List the rulesets, or print one in plain words."""
    rulesets = [game(each) for each in game_names()] if name is None else [load_ruleset(name)]
    if as_json:
        for rules in rulesets:
            say_json(
                {
                    "name": rules.name,
                    "digest": digest_of(rules),
                    "settings": settings_of(rules),
                    "clauses": clauses(rules),
                }
            )
    elif name is None:
        say_table([(rules.name, _in_brief(rules)) for rules in rulesets], "<<", indent="")
        say()
        say("`cutcard rules NAME_OR_FILE` prints one of these, or your own TOML file, in full.")
    else:
        (rules,) = rulesets
        say(f"{rules.name} ({digest_of(rules)[:12]})", bold=True)
        width = max(map(len, clauses(rules)))
        for key, clause in clauses(rules).items():
            say_wrapped(clause, f"  {key:{width}}  ")
    return options.ALL_WELL


def _in_brief(rules: Ruleset) -> str:
    boxes = "1 box" if rules.boxes == 1 else f"{rules.boxes} boxes"
    pairs = ", Perfect Pairs" if rules.pairs else ""
    return (
        f"{counted(rules.decks, 'deck')}, {boxes}, blackjack pays {rules.blackjack_pays}, "
        f"dealer {rules.dealer}{pairs}"
    )


@click.command()
@click.option(
    "--rounds", type=click.IntRange(min=1), metavar="N", required=True, help="How many to play."
)
@click.option("--seed", type=int, metavar="S", help="The same seed gives the same cards and bets.")
@click.option(
    "--players", type=click.IntRange(1, 1000), default=4, show_default=True, help="How many play."
)
@options.ruleset
@options.as_json
@click.pass_obj
def simulate(
    path: Path, rounds: int, seed: int | None, players: int, rules: Ruleset | None, as_json: bool
) -> int:
    """Play rounds for play money at the built-in table, in a sandbox home."""
    seed = secrets.randbelow(10**9) if seed is None else seed
    rules = rules or game(DEFAULT_GAME)
    with open_sandbox(path) as home, home.views.current() as connection:
        with progress_bar("Playing") as progress:
            table = simulating.simulate(home, connection, rules, rounds, seed, players, progress)
        summary = summarise(connection, selected=True)
        if as_json:
            say_json({"rounds": summary.rounds, "seed": seed, "table": table})
        else:
            say(f"Played {counted(rounds, 'round')} at table {table} in {path}, with seed {seed}.")
            say(f"`cutcard replay {table}-1` tells the first.")
            say()
            say_report(connection, summary, selected=True)
    return options.FINDINGS if summary.kinds else options.ALL_WELL
