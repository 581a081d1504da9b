"""Give each finding its clause, and its id."""

import hashlib
import json
from collections import Counter
from collections.abc import Sequence

from domain.clauses import clauses
from domain.rules import Ruleset, digest_of
from replay.verdict import Finding
from replay.wallet import reconcile

# These hold under every ruleset.
_STANDING_CLAUSES = reconcile.CLAUSES | {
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
    """An id depends on what was found, and not on wording, database or import.

    So a round that is retracted and imported again has the same findings, unless its rules or
    what it paid have changed. A wallet finding keeps its id while statements come in.
    """
    seen: Counter[str] = Counter()
    for x in findings:
        facts = [source, round_id, x.kind, x.rule, x.player, x.box, x.hand, x.bet, x.subject]
        if rules and x.rule not in _STANDING_CLAUSES:
            x.clause = clauses(rules)[x.rule]
            facts += [digest_of(rules), x.paid]
        else:
            x.clause = _STANDING_CLAUSES[x.rule]
        place = json.dumps(facts)
        seen[place] += 1
        x.id = hashlib.sha256(f"{place}/{seen[place]}".encode()).hexdigest()[:20]
