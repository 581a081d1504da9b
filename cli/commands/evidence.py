"""The `evidence` and `verify-evidence` commands, which write and check one round's evidence."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import say, say_json, say_on_stderr, say_wrapped
from cli.printing.replay import say_replay
from cli.printing.rules import say_clauses
from cli.saving import save
from cli.views import caught_up_home
from replay.evidence.proof_files import write_file
from service.integrity.evidence import CheckedEvidence, check_evidence, evidence_json, make_evidence
from service.integrity.trusted_inputs import FailedProofError, read_key


@click.command()
@click.argument("reference", metavar="ROUND")
@options.output
@click.pass_obj
def evidence(home_path: Path, reference: str, output: Path) -> int:
    """Write one round's evidence, for anyone to check offline."""
    with caught_up_home(home_path) as home:
        text = write_file(make_evidence(home, reference))
    save(home_path, output, text, f"the evidence of {reference}")
    return options.OK


@click.command("verify-evidence")
@click.argument("file", type=options.PATH)
@click.option(
    "--key",
    "keys",
    metavar="VERIFIER_KEY",
    required=True,
    multiple=True,
    help="The output of `cutcard key`, as text or a file. Get it separately from the evidence.",
)
@options.player_first
@options.as_json
def verify_evidence(file: Path, keys: tuple[str, ...], player: str | None, as_json: bool) -> int:
    """Check an evidence file, and judge its round. Needs no home."""
    try:
        checked = check_evidence(file, list(map(read_key, keys)))
    except FailedProofError as error:
        say_on_stderr(f"Not intact: {error}")
        if as_json:
            say_json({"round": None, "verdict": None, "intact": False, "problems": [str(error)]})
        return options.FINDINGS
    if as_json:
        say_json(evidence_json(checked) | {"problems": []})
    else:
        _say_checked(checked, player)
    return options.FINDINGS if checked.replay.judgement.verdict.findings else options.OK


def _say_checked(checked: CheckedEvidence, player: str | None) -> None:
    replayed = checked.replay
    say("The rules that the round was sealed with. Are they those you were offered?", bold=True)
    say_clauses(replayed.rules)
    say()
    say_replay(replayed, player)
    say()
    say("The evidence is intact", bold=True)
    say_wrapped(
        f"The key {checked.key.label} sealed these events, in a journal of "
        f"{checked.head.size:,}, and has signed that they were then all of the round's.",
        "  ",
    )
    if replayed.opened.origin:
        say_wrapped(
            "The round was imported: this shows what its source said, not that it is true.", "  "
        )
    elif replayed.opened.cards_before:
        say_wrapped(
            "Only the shoe's other rounds can show that no card was skipped before this one.", "  "
        )
