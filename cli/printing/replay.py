"""Print a replayed round: its steps, settlements and verdict."""

from cli.printing.output import COLOURS, say, say_table, say_wrapped
from cli.printing.summary import say_finding
from domain.times import time_in_words
from domain.wallet import Transaction
from projections.adjustments.queries import Line
from replay.verdict import UNCHECKED, Settlement
from service.rounds.excerpt import Excerpt
from service.rounds.replay import Replay


def say_replay(replayed: Replay, player: str | None = None) -> None:
    """Print the round, with `player` first. Players beyond the first page get findings only."""
    verdict, excerpt = replayed.judgement.verdict, Excerpt(replayed, player)
    say(f"Round {verdict.round}", bold=True)
    say_table(replayed.particulars(), "<<")
    say()
    _say_what_is_shown(replayed, excerpt)
    steps = [
        (f"{number}.", step.text, f"{' '.join(step.cards)} = {step.total_in_words}")
        if step.cards
        else (f"{number}.", step.text, "")
        for number, step in enumerate(excerpt.steps, 1)
    ]
    say_table(steps, "><<")
    say()
    if retraction := replayed.retraction_in_words():
        say("Retracted: this round is not judged, and is in no balance", "yellow", bold=True)
        say_wrapped(retraction, "  ")
        return
    settlements = excerpt.settlements
    header = ("box", "player", "bet", "stake", "due", "paid", "", "")
    say_table([header, *map(_settlement_row, settlements)], "><<>>><<")
    say()
    for bet in settlements:
        say_wrapped(bet.arithmetic, f"  {_place_of(bet)}, {bet.label}: ")
    if wallet_rows := excerpt.of_its_players(replayed.wallet_rows):
        say()
        say("Wallet", bold=True)
        say_table(list(map(_wallet_row, wallet_rows)), "<<<><<")
    if replayed.shuffle_particulars:
        say()
        say("Shuffle", bold=True)
        say_table(replayed.shuffle_particulars, "<<")
    say()
    whose = f" for {replayed.copy.player}" if replayed.copy else ""
    say(f"Verdict{whose}: {verdict.outcome}", COLOURS[verdict.outcome], bold=True)
    if note := excerpt.on_the_player_asked_for:
        say(f"  {note}", bold=True)
    for finding in excerpt.findings:
        say_finding(finding)
        say_wrapped(f'Clause "{finding.rule}": {finding.clause}', " " * 12)
        if (state := replayed.state_of(finding)) != "open":
            say(f"{'':12}State: {state}.")
    for finding in excerpt.other_findings:
        say_finding(finding)
    if replayed.copy and replayed.copy.needs_other_bets:
        say("  The whole round may show a fault that this copy cannot.")
    elif verdict.outcome == "unverifiable":
        say("  Nothing is known to be wrong, but the money cannot be derived.")
    for sentence in replayed.reasons_in_words + replayed.caveats:
        say_wrapped(sentence, "  ")
    for sentence in excerpt.debts_in_words:
        say(f"  {sentence}", bold=True)
    for line in excerpt.of_its_players(replayed.lines):
        say(f"  {_adjustment_in_words(line)}")
    if verdict.unchecked:
        say()
        say("Not checked", bold=True)
        say_table([(check, UNCHECKED[check]) for check in verdict.unchecked], "<<")


def _say_what_is_shown(replayed: Replay, excerpt: Excerpt) -> None:
    """Sum up a shared hand, and say which boxes and players are left out of what follows."""
    if cards := replayed.shared_cards:
        say(f"The shared hand: {' '.join(cards)}", bold=True)
        ways = [(f"{boxes:,}", way) for way, boxes in excerpt.ways_played]
        say_table([("boxes", "played"), *ways], "><")
        say()
    notes = []
    if len(excerpt.boxes) < (boxes := len(replayed.judgement.record.boxes)):
        notes.append(f"The steps are those of {len(excerpt.boxes)} of the {boxes:,} boxes.")
    if excerpt.is_paged:
        notes.append(
            f"The bets are those of {len(excerpt.players)} of the {excerpt.player_count:,} "
            "players. Every finding is listed."
        )
    if notes:
        choices = "Get" if replayed.copy else "Choose a player with --player, or get"
        say_wrapped(f"{' '.join(notes)} {choices} all with --json.")
        say()


def _place_of(bet: Settlement) -> str:
    return f"{bet.player}, behind box {bet.box}" if bet.is_behind else f"Box {bet.box}"


def _adjustment_in_words(line: Line) -> str:
    amount = line.currency.format
    what = f"Adjustment {line.adjustment} of {amount(line.amount)} {line.currency.code}"
    in_part = f", with {amount(line.moved)} moved" if line.moved not in (0, line.amount) else ""
    return f"{what} for {line.player}: {line.status}{in_part}."


def _wallet_row(row: Transaction) -> tuple[str, ...]:
    amount = row.currency.format(row.amount)
    return time_in_words(row.at), row.player, row.type, amount, row.currency.code, row.id


def _settlement_row(bet: Settlement) -> tuple[str, ...]:
    money = bet.currency.format
    return (
        f"behind {bet.box}" if bet.is_behind else str(bet.box),
        bet.player,
        bet.label,
        money(bet.stake),
        "?" if bet.due is None else money(bet.due),
        "-" if bet.paid is None else money(bet.paid),
        bet.currency.code,
        bet.remark,
    )
