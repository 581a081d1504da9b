"""The `rules` command."""

from typing import Any

import click

from cli import options
from cli.printing.output import say, say_json, say_table
from cli.printing.rules import say_clauses
from domain.clauses import clauses
from domain.rules import Ruleset, digest_of, side_bets_of
from domain.side_bets.returns import exact_return
from domain.words import counted
from importers.rulesets.loading import game, load_ruleset, settings_of, shipped_names


@click.command("rules")
@click.argument("name", metavar="[NAME_OR_FILE]", required=False)
@options.as_json
def show_rules(name: str | None, as_json: bool) -> int:
    """List the rulesets, or print one in plain words."""
    rulesets = list(map(game, shipped_names())) if name is None else [load_ruleset(name)]
    if as_json:
        for rules in rulesets:
            say_json(_rules_json(rules))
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
            say_table([(bet.name, f"{exact_return(bet, rules).mean:.4%}") for bet in bets], "<>")
    return options.OK


def _rules_json(rules: Ruleset) -> dict[str, Any]:
    return {
        "name": rules.name,
        "digest": digest_of(rules),
        "settings": settings_of(rules),
        "clauses": clauses(rules),
        "side_bets": [
            {"name": bet.name, "kind": bet.kind, "return": round(exact_return(bet, rules).mean, 8)}
            for bet in side_bets_of(rules).values()
        ],
    }


def _in_brief(rules: Ruleset) -> str:
    if rules.unknown_rules:
        return f"rules that are not known: {rules.unknown_rules}"
    boxes = "1 box" if rules.boxes == 1 else f"{rules.boxes} boxes"
    decks = counted(rules.deck_count, "deck") if rules.deck_count else "infinite decks"
    side_bets = "".join(f", {bet.title}" for bet in side_bets_of(rules).values())
    return (
        f"{decks}, {boxes}, blackjack pays {rules.blackjack_pays}, dealer {rules.dealer}{side_bets}"
        + (", assumed" if rules.assumed else "")
    )
