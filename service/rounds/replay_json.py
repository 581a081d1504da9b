"""Write a round's replay as JSON."""

from typing import Any

from msgspec.structs import asdict

from domain import events as e
from domain.rounds.record import RoundRecord
from domain.tags import tags_from
from domain.times import format_time
from domain.wallet import Transaction
from projections.adjustments.queries import line_json
from replay.referee.steps import step_json
from replay.verdict import settlement_json, verdict_json
from service.rounds.replay import Replay


def replay_json(replayed: Replay) -> dict[str, Any]:
    opened, record = replayed.opened, replayed.judgement.record
    return verdict_json(replayed.judgement.verdict) | {
        "status": record.status,
        "partial": record.is_partial,
        "shared_cards": replayed.shared_cards,
        "book": opened.book,
        "time": format_time(record.time) if record.time else None,
        "table": opened.table,
        "shoe": opened.shoe,
        **_tags_json(record),
        "ruleset_digest": opened.ruleset,
        "from": replayed.came_from,
        "retracted": _retraction_json(replayed.retraction) if replayed.retraction else None,
        "shuffle": _shuffle_json(replayed),
        "seeds": record.seeds and asdict(record.seeds) | {"server_seed": replayed.server_seed},
        "wallet": list(map(_transaction_json, replayed.wallet_rows)),
        "steps": [step_json(step) for step in replayed.steps()],
        "settlements": [settlement_json(bet) for bet in replayed.judgement.settlements],
    }


def replay_with_casework_json(replayed: Replay) -> dict[str, Any]:
    """Return the replay's JSON, with what staff have done about the round."""
    findings = replayed.judgement.verdict.findings
    return replay_json(replayed) | {
        "states": {finding.id: replayed.state_of(finding) for finding in findings},
        "adjustments": list(map(line_json, replayed.lines)),
    }


def _tags_json(record: RoundRecord) -> dict[str, Any]:
    """Return the tags that all of a round's players share, and each one's own if they differ."""
    grouped = record.players_by_tags()
    first, *others = map(tags_from, grouped)
    shared = {
        name: value
        for name, value in first.items()
        if all(tags.get(name) == value for tags in others)
    }
    own = {player: tags_from(text) for text, players in grouped.items() for player in players}
    return {"tags": shared, "tags_by_player": own if others else None}


def _retraction_json(retraction: e.ImportRetracted) -> dict[str, str]:
    at = format_time(retraction.at)
    return {"import": retraction.import_id, "at": at, "reason": e.sealed_reason(retraction)}


def _transaction_json(row: Transaction) -> dict[str, str]:
    return {
        "transaction": row.id,
        "time": format_time(row.at),
        "player": row.player,
        "type": row.type,
        "amount": row.currency.format(row.amount),
        "currency": row.currency.code,
    }


def _shuffle_json(replayed: Replay) -> dict[str, Any] | None:
    shoe = replayed.shoe
    if shoe is None or shoe.committed is None:
        return None
    return {
        "commitment": shoe.committed.commitment,
        "player_seeds": player_seeds_json(shoe.player_seeds),
        "seed": shoe.retired.seed if shoe.retired else None,
        "decks": shoe.committed.decks,
        "cards_before": replayed.opened.cards_before,
    }


def player_seeds_json(seeds: list[e.PlayerSeedAdded]) -> list[dict[str, str]]:
    return [{"player": added.player, "seed": added.seed} for added in seeds]
