"""A replay, told for a person."""

from cli.output import COLOURS, say, say_table, say_wrapped
from cli.summary import say_finding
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
    settlements = replayed.judgement.settlements
    header = ("box", "player", "bet", "stake", "due", "paid", "", "")
    say_table([header, *map(_settlement_row, settlements)], "><<>>><<")
    say()
    for bet in settlements:
        say_wrapped(bet.arithmetic, f"  Box {bet.box}, {bet.label}: ")
    if replayed.shuffle_particulars:
        say()
        say("Shuffle", bold=True)
        say_table(replayed.shuffle_particulars, "<<")
    say()
    say(f"Verdict: {verdict.outcome}", COLOURS[verdict.outcome], bold=True)
    for finding in verdict.findings:
        say_finding(finding)
        say_wrapped(f'Clause "{finding.rule}": {finding.clause}', " " * 12)
    if verdict.outcome == "unverifiable":
        say("  Nothing is known to be wrong, but the money cannot be derived.")
    for debt in verdict.debts:
        say(f"  {debt.in_words}", bold=True)
    if verdict.unchecked:
        say()
        say("Not checked", bold=True)
        say_table([(check, UNCHECKED[check]) for check in verdict.unchecked], "<<")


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
