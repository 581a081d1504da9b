"""Print a ruleset in words."""

from cli.printing.output import say_wrapped
from domain.clauses import clauses
from domain.rules import Ruleset


def say_clauses(rules: Ruleset) -> None:
    width = max(map(len, clauses(rules)))
    for key, clause in clauses(rules).items():
        say_wrapped(clause, f"  {key:{width}}  ")
