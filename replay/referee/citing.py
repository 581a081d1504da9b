"""Give each finding the text of its clause, and its id."""

import hashlib
import json
from collections.abc import Sequence

from domain.clauses import clauses
from domain.rules import Ruleset, digest_of
from replay.verdict import Finding
from replay.wallet import reconcile

# These hold under every ruleset.
_GENERAL_CLAUSES = reconcile.CLAUSES | {
    "conflict": (
        "An id names one round or transaction. A later version moves no money, and an import "
        "keeps it as evidence."
    ),
    "shuffle": (
        "The table commits to a shoe's seed before any bet, deals that shuffle card by card with "
        "none skipped, and reveals the seed once the shoe is retired."
    ),
    "seeds": (
        "A round is dealt from a server's seed that fits the commitment, a client's seed and a "
        "nonce. No two rounds have all three alike."
    ),
}


def cite(
    findings: Sequence[Finding], source: str, round_id: str | None, rules: Ruleset | None = None
) -> None:
    """Set the `clause` and the `id` of each of a round's findings.

    An id depends on what was found, and not on wording, database or import. So a round that is
    retracted and imported again has the same findings, unless its rules or what it paid have
    changed. A wallet finding keeps its id while statements come in. Acceptances and adjustments
    store ids, so what goes into one must never change.
    """
    seen: dict[str, int] = {}
    for finding in findings:
        facts: list[object] = [source, round_id, finding.kind, finding.rule, finding.player]
        # On a shared hand, a box's number may depend on the order in which its parts came.
        box = None if rules and rules.shared_hand else finding.box
        facts += [box, finding.hand, finding.bet, finding.subject]
        if rules and finding.rule not in _GENERAL_CLAUSES:
            finding.clause = clauses(rules)[finding.rule]
            facts += [digest_of(rules), finding.paid]
        else:
            finding.clause = _GENERAL_CLAUSES[finding.rule]
        key = json.dumps(facts)
        seen[key] = seen.get(key, 0) + 1
        finding.id = hashlib.sha256(f"{key}/{seen[key]}".encode()).hexdigest()[:20]
