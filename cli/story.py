"""A replay, told for a person."""

from cli.output import COLOURS, say, say_table, say_wrapped
from cli.summary import say_finding
from domain.times import time_in_words
from domain.wallet import Transaction
from replay.verdict import UNCHECKED, Settlement
from service.replaying import Replay


def say_replay(replayed: Replay) -> None:
    verdict = replayed.judgement.verdict
    say(f"Round {verdict.round}", bold=True)
    say_table(replayed.particulars, "<<")
    say()
    steps = [
        (f"{number}.", step.text, f"{' '.join(step.cards)} = {step.total_in_words}")
        if step.cards
        else (f"{number}.", step.text, "")
        for number, step in enumerate(replayed.steps, 1)
    ]
    say_table(steps, "><<")
    say()
    if replayed.retraction_in_words:
        say("Retracted: this round is not judged, and is in no balance", "yellow", bold=True)
        say_wrapped(replayed.retraction_in_words, "  ")
        return
    settlements = replayed.judgement.settlements
    header = ("box", "player", "bet", "stake", "due", "paid", "", "")
    say_table([header, *map(_settlement_row, settlements)], "><<>>><<")
    say()
    for bet in settlements:
        say_wrapped(bet.arithmetic, f"  Box {bet.box}, {bet.label}: ")
    if replayed.wallet_rows:
        say()
        say("Wallet", bold=True)
        say_table(list(map(_wallet_row, replayed.wallet_rows)), "<<<><<")
    if replayed.shuffle_particulars:
        say()
        say("Shuffle", bold=True)
        say_table(replayed.shuffle_particulars, "<<")
    say()
    say(f"Verdict: {verdict.outcome}", COLOURS[verdict.outcome], bold=True)
    for finding in verdict.findings:
        say_finding(finding)
        say_wrapped(f'Clause "{finding.rule}": {finding.clause}', " " * 12)
        if (state := replayed.state_of(finding)) != "open":
            say(f"{'':12}State: {state}.")
    if verdict.outcome == "unverifiable":
        say("  Nothing is known to be wrong, but the money cannot be derived.")
    for debt in verdict.debts:
        say(f"  {debt.in_words}", bold=True)
    for line in replayed.lines:
        money = f"{line.currency.format(line.amount)} {line.currency.code}"
        say(f"  Adjustment {line.adjustment} of {money} for {line.player}: {line.status}.")
    if verdict.unchecked:
        say()
        say("Not checked", bold=True)
        say_table([(check, UNCHECKED[check]) for check in verdict.unchecked], "<<")


def _wallet_row(row: Transaction) -> tuple[str, ...]:
    amount = row.currency.format(row.amount)
    return time_in_words(row.at), row.player, row.type, amount, row.currency.code, row.id


def _settlement_row(bet: Settlement) -> tuple[str, ...]:
    money = bet.currency.format
    return (
        str(bet.box),
        bet.player,
        bet.label,
        money(bet.stake),
        "?" if bet.due is None else money(bet.due),
        "-" if bet.paid is None else money(bet.paid),
        bet.currency.code,
        bet.remark,
    )
