"""The `evidence` and `verify-evidence` commands, which write evidence, and check it or a pack."""

from pathlib import Path

import click

from cli import options
from cli.printing.output import progress_bar, say, say_json, say_on_stderr, say_wrapped
from cli.printing.replay import say_replay
from cli.printing.rules import say_clauses
from cli.saving import save
from cli.views import caught_up_home
from domain.errors import CutcardError
from proofs.notes import Verifier
from replay.evidence.proof_files import write_file
from replay.evidence.sample import read_seed
from service.core.home import open_home
from service.integrity.evidence import CheckedEvidence, check_evidence, evidence_json
from service.integrity.player_copy import evidence_for
from service.integrity.trusted_inputs import FailedProofError, read_key, read_trusted_checkpoint
from service.pack.archive import is_zip


@click.command()
@click.argument("reference", metavar="ROUND")
@click.option("--player", metavar="ID", help="Write this player's copy, which names nobody else.")
@options.output
@click.pass_obj
def evidence(home_path: Path, reference: str, player: str | None, output: Path) -> int:
    """Write one round's evidence, for anyone to check offline.

    Without --player, the file names every player in the round, with their bets.
    """
    with caught_up_home(home_path) as home:
        text = write_file(evidence_for(home, reference, player))
    whose = "" if player is None else f"{player}'s copy of "
    save(home_path, output, text, f"{whose}the evidence of {reference}")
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
@click.option(
    "--checkpoint",
    type=options.PATH,
    metavar="FILE",
    help="For a pack: the checkpoint that you received before you chose the seed.",
)
@click.option(
    "--seed",
    metavar="TEXT",
    callback=options.parsed_with(read_seed),
    help="For a pack: the seed that you chose.",
)
@click.option(
    "--derive", is_flag=True, help="For a pack: derive it again from the journal in --home."
)
@options.as_json
@click.pass_obj
def verify_evidence(
    home_path: Path,
    file: Path,
    keys: tuple[str, ...],
    player: str | None,
    checkpoint: Path | None,
    seed: str | None,
    derive: bool,
    as_json: bool,
) -> int:
    """Check an evidence file or a pack, and judge its rounds.

    It needs no home, except with --derive.
    """
    verifiers = list(map(read_key, keys))
    try:
        if is_zip(file):
            if player is not None:
                raise CutcardError("--player is for one round's evidence, and this is a pack.")
            return _verify_pack(
                file, verifiers, checkpoint, seed, home_path if derive else None, as_json
            )
        checked = check_evidence(file, verifiers)
    except FailedProofError as error:
        say_on_stderr(f"Not intact: {error}")
        if as_json:
            say_json({"round": None, "verdict": None, "intact": False, "problems": [str(error)]})
        return options.FINDINGS
    if checkpoint or seed or derive:
        raise CutcardError(f"--checkpoint, --seed and --derive are for a pack, and {file} is not.")
    if (copy := checked.replay.copy) and player not in (None, copy.player):
        raise CutcardError(f"{file} is the copy of {copy.player}, and says nothing of {player}.")
    if as_json:
        say_json(evidence_json(checked) | {"problems": []})
    else:
        _say_checked(checked, player)
    return options.FINDINGS if checked.replay.judgement.verdict.findings else options.OK


def _verify_pack(
    file: Path,
    keys: list[Verifier],
    checkpoint: Path | None,
    seed: str | None,
    derive_from: Path | None,
    as_json: bool,
) -> int:
    # A single round's evidence need not load the reports.
    from cli.printing.pack import say_pack
    from service.pack.check import check_pack, pack_json
    from service.pack.derive import require_derived

    own = read_trusted_checkpoint(checkpoint) if checkpoint else None
    with progress_bar("Checking the sample") as progress:
        checked = check_pack(file, keys, own, seed, progress)
    if derive_from:
        with (
            open_home(derive_from, trusted=keys[-1]) as home,
            progress_bar("Deriving the pack again") as progress,
        ):
            require_derived(home, checked, progress)
    if as_json:
        say_json(pack_json(checked))
    else:
        say_pack(checked)
    return options.FINDINGS if checked.needs_attention else options.OK


def _say_checked(checked: CheckedEvidence, player: str | None) -> None:
    replayed = checked.replay
    say("The rules that the round was sealed with. Are they those you were offered?", bold=True)
    say_clauses(replayed.rules)
    say()
    say_replay(replayed, player)
    say()
    say("The evidence is intact", bold=True)
    copy = replayed.copy
    whole = (
        f"no other event then concerned {copy.player}"
        if copy
        else "they were then all of the round's"
    )
    say_wrapped(
        f"The key {checked.key.label} sealed these events, in a journal of "
        f"{checked.head.size:,}, and has signed that {whole}.",
        "  ",
    )
    for sentence in copy.limits_in_words if copy else ():
        say_wrapped(sentence, "  ")
    if replayed.opened.origin:
        say_wrapped(
            "The round was imported: this shows what its source said, not that it is true.", "  "
        )
    elif replayed.opened.cards_before:
        say_wrapped(
            "Only the shoe's other rounds can show that no card was skipped before this one.", "  "
        )
