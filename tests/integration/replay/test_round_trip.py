"""An export, imported into another home, is judged and booked the same."""

import json
from itertools import chain

from hypothesis import given, settings
from msgspec.structs import replace

from domain import events as e
from importers.read_file import open_reading
from importers.reading import Options
from projections.ledger.balances import balances
from projections.queries.verdicts import verdicts
from service.core.home import scratch_home
from service.imports.importer import open_importer
from service.integrity.verify import verify
from service.rounds.export import export
from tests.support.strategies import SEEDS
from tests.support.tables import play_at_random, rulesets


def findings_and_net_play(home):
    with verify(home) as result:
        assert result.problems == []
        found = [
            (verdict.round, verdict.findings, verdict.debts)
            for verdict in verdicts(result.derived, "fault")
        ]
        accounts = list(balances(result.derived))
    assert all(
        account.balance + account.on_game + account.house + account.cashier == 0
        for account in accounts
    )
    return found, {
        account.player: account.balance + account.cashier for account in accounts if account.house
    }


@settings(max_examples=10)
@given(rulesets(), SEEDS)
def test_export_then_import_gives_the_same_findings_and_net_play(ruleset, seed):
    played = play_at_random(ruleset, seed, 12, stacked=False)
    entries = [entry for moves, _ in played for entry in chain(*moves)]
    payouts = [i for i, entry in enumerate(entries) if isinstance(entry.event, e.BetSettled)]
    for index in payouts[:: len(payouts) // 3]:
        event = entries[index].event
        entries[index] = replace(entries[index], event=replace(event, paid=event.paid + 7))
    with scratch_home() as first, scratch_home() as second:
        first.journal.append(first.journal.adoption_of(ruleset) + entries)
        file = second.path / "export.jsonl"
        rounds = export(first, None, False, None, set())
        file.write_text("".join(json.dumps(written) + "\n" for written in rounds))
        with open_importer(second) as importer, open_reading(file, Options(), print) as reading:
            importer.add(reading, print)
        assert importer.counts.recorded == 12
        found, net = findings_and_net_play(first)
        assert found
        assert findings_and_net_play(second) == (found, net)
