"""Find the findings on a player that later evidence could clear, after a dispute's decision."""

from collections.abc import Iterator

from domain.rules import Ruleset
from domain.streams import RoundKey
from replay.referee.citing import cite
from replay.verdict import Finding
from replay.wallet import reconcile


def ids_that_can_clear(key: RoundKey, player: str, rules: Ruleset | None) -> set[str]:
    """Return the id of every finding on the player that later evidence could clear.

    A decision keeps only the ids of all the round's findings, and an id does not say whose it was.
    """
    findings = [Finding("wallet", rule, "", player) for rule in reconcile.KINDS]
    if rules:
        findings += _findings_on_the_cards()
    if rules and rules.shared_hand:
        findings.append(Finding("cards", "shared_hand", "", player, bet="main"))
    cite(findings, *key, rules)
    return {finding.id for finding in findings}


def _findings_on_the_cards() -> Iterator[Finding]:
    yield Finding("cards", "decks", "")
    yield Finding("shuffle", "shuffle", "")
    for subject in "nonce", "seed", "cards":
        yield Finding("shuffle", "seeds", "", subject=subject)
