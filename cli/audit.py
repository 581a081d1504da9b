"""Commands that judge what is recorded: `replay`, `verify` and `findings`."""

from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import click

from cli import options
from cli.output import complain, counted, progress_bar, say, say_json, say_wrapped
from cli.story import say_replay
from cli.summary import say_faults, say_report
from domain.errors import DamagedJournalError
from projections.rounds import count_by_verdict
from projections.summary import summarise
from projections.verdicts import verdicts
from replay.verdict import finding_json
from service import replaying, verifying
from service.home import Home, open_home


@click.command()
@click.argument("reference", metavar="ROUND")
@options.as_json
@click.pass_obj
def replay(path: Path, reference: str, as_json: bool) -> int:
    """Tell one round step by step, and judge it. ROUND is its id, or SOURCE/ID."""
    with open_home(path) as home:
        catch_up(home)
        replayed = replaying.replay(home, reference)
    if as_json:
        say_json(replaying.replay_json(replayed))
    else:
        say_replay(replayed)
    return options.FINDINGS if replayed.judgement.verdict.findings else options.ALL_WELL


@click.command()
@options.as_json
@click.pass_obj
def verify(path: Path, as_json: bool) -> int:
    """Derive every verdict and balance again from the journal."""
    try:
        with open_home(path) as home:
            return run_verify(home, as_json)
    except DamagedJournalError as error:
        complain(f"Not intact: {error} No round was judged.")
        if as_json:
            say_json(_verify_json(0, Counter(), intact=False))
        return options.FINDINGS


def _verify_json(events: int, verdicts: Counter[str], intact: bool) -> dict[str, int]:
    return {
        "events": events,
        "rounds": verdicts.total(),
        "verified": verdicts["verified"],
        "faults": verdicts["fault"],
        "unverifiable": verdicts["unverifiable"],
        "intact": intact,
    }


def run_verify(home: Home, as_json: bool = False) -> int:
    with ExitStack() as stack:
        with progress_bar("Verifying") as progress:
            result = stack.enter_context(verifying.verify(home, progress))
        summary = summarise(result.derived)
        for problem in result.problems:
            complain(f"Not intact: {problem}")
        if as_json:
            say_json(_verify_json(result.events, summary.verdicts, result.intact))
        elif result.intact:
            say_wrapped(
                f"Read {counted(result.events, 'event')}: all decode, none is missing from the "
                "sequence, and the views agree with them. The journal is not sealed, so this "
                "does not prove that it was never rewritten."
            )
            say()
            say_report(result.derived, summary, selected=False)
        else:
            say_report(result.derived, summary, selected=False, partial=True)
            say()
            say("The home is NOT intact. Do not rely on these figures.", "red", bold=True)
    return options.ALL_WELL if result.intact and not summary.kinds else options.FINDINGS


@click.command()
@options.as_json
@click.pass_obj
def findings(path: Path, as_json: bool) -> int:
    """List every finding, in the order that the rounds were recorded."""
    with open_home(path) as home:
        catch_up(home)
        with home.views.connect() as connection:
            found = count_by_verdict(connection).get("fault", 0)
            if as_json:
                for verdict in verdicts(connection, "fault"):
                    whose = {"round": verdict.round, "source": verdict.source}
                    for finding in verdict.findings:
                        say_json(whose | finding_json(finding))
            else:
                say_faults(verdicts(connection, "fault"))
                say(f"{counted(found, 'round')} with a fault.")
    return options.FINDINGS if found else options.ALL_WELL


def catch_up(home: Home) -> None:
    with progress_bar("Catching up with the journal") as progress:
        home.views.catch_up(progress)
