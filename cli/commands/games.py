"""Commands on the games: `rules` and `simulate`."""

from pathlib import Path
from typing import Any

import click

from cli import options
from cli.printing.output import progress_bar, say, say_json, say_table, say_wrapped
from cli.printing.summary import say_report
from domain.clauses import clauses
from domain.rules import Ruleset, SideBet, digest_of, side_bets_of
from domain.side_bets.returns import exact_return
from domain.table.table import round_name
from domain.words import counted
from importers.rulesets.loading import game, load_ruleset, settings_of, shipped_names
from projections.queries.summary import summarise
from service.core.home import open_sandbox
from service.simulation import simulate as simulating


@click.command("rules")
@click.argument("name", metavar="[NAME_OR_FILE]", required=False)
@options.as_json
def rules_(name: str | None, as_json: bool) -> int:
    """List the rulesets, or print one in plain words."""
    rulesets = [game(each) for each in shipped_names()] if name is None else [load_ruleset(name)]
    if as_json:
        for rules in rulesets:
            say_json(
                {
                    "name": rules.name,
                    "digest": digest_of(rules),
                    "settings": settings_of(rules),
                    "clauses": clauses(rules),
                    "side_bets": [
                        {
                            "name": bet.name,
                            "kind": bet.kind,
                            "return": round(_return(bet, rules), 8),
                        }
                        for bet in side_bets_of(rules).values()
                    ],
                }
            )
    elif name is None:
        say_table([(rules.name, _in_brief(rules)) for rules in rulesets], "<<", indent="")
        say()
        say("`cutcard rules NAME_OR_FILE` prints one of these, or your own TOML file, in full.")
    else:
        (rules,) = rulesets
        say(f"{rules.name} ({digest_of(rules)[:12]})", bold=True)
        say_clauses(rules)
        if bets := side_bets_of(rules).values():
            say()
            say("The exact return of each side bet, from a fresh shoe", bold=True)
            say_table([(bet.name, f"{_return(bet, rules):.4%}") for bet in bets], "<>")
    return options.ALL_WELL


def _return(bet: SideBet, rules: Ruleset) -> float:
    return exact_return(bet, rules).mean


def say_clauses(rules: Ruleset) -> None:
    width = max(map(len, clauses(rules)))
    for key, clause in clauses(rules).items():
        say_wrapped(clause, f"  {key:{width}}  ")


def _in_brief(rules: Ruleset) -> str:
    boxes = "1 box" if rules.boxes == 1 else f"{rules.boxes} boxes"
    decks = counted(rules.deck_count, "deck") if rules.deck_count else "infinite decks"
    side_bets = "".join(f", {bet.title}" for bet in side_bets_of(rules).values())
    return (
        f"{decks}, {boxes}, blackjack pays {rules.blackjack_pays}, dealer {rules.dealer}{side_bets}"
    )


@click.command()
@click.option(
    "--rounds", type=click.IntRange(min=1), metavar="N", required=True, help="How many to play."
)
@click.option("--seed", type=int, metavar="S", help="The same seed gives the same cards and bets.")
@click.option(
    "--players", type=click.IntRange(1, 1000), default=4, show_default=True, help="How many play."
)
@click.option("--table", metavar="NAME", help="The table to open, or to play on at.")
@click.option(
    "--keep-shoe", is_flag=True, help="Leave the last shoe in play, with its seed secret."
)
@options.ruleset
@options.as_json
@click.pass_obj
def simulate(path: Path, /, as_json: bool, **given: Any) -> int:
    """Play rounds for play money at a built-in table, in a sandbox home."""
    plan = simulating.Simulation(**given)
    with open_sandbox(path) as home, home.views.current() as connection:
        with progress_bar("Playing") as progress:
            table = simulating.simulate(home, connection, plan, progress)
        summary = summarise(connection, selected=True)
        if as_json:
            say_json({"rounds": summary.rounds, "seed": plan.seed, "table": table.name})
        else:
            seeded = "" if plan.seed is None else f", with seed {plan.seed}"
            first = round_name(table.name, table.rounds_dealt - plan.rounds + 1)
            say(f"Played {counted(plan.rounds, 'round')} at table {table.name} in {path}{seeded}.")
            say(f"`cutcard replay {first}` tells the first.")
            say()
            say_report(connection, summary, selected=True)
    return options.FINDINGS if summary.kinds else options.ALL_WELL
