"""Print what the check of a pack showed, and what it did not."""

from collections import Counter

from cli.printing.output import COLOURS, say, say_table, say_wrapped
from domain.tags import tag_text
from domain.words import counted, join_with_and
from proofs.encoding import to_base64
from service.pack.check import NOT_CHECKED, CheckedPack, CheckedRound

_NO_EVIDENCE = "without evidence"
_CAUSES_SHOWN = 3  # For each round.


def say_pack(checked: CheckedPack) -> None:
    contents, head, left_open = checked.contents, checked.head, checked.not_checked
    facts = [
        ("period", checked.request.days.in_words),
        ("money", "real" if contents.book == "real" else "play money"),
        ("tags", tag_text(contents.tags) or "any"),
        ("checkpoint", f"{counted(head.size, 'event')} of {head.origin}"),
        ("root", to_base64(head.root)),
        ("seed", contents.seed),
        ("sample", f"{len(checked.sample):,} of {counted(contents.rounds, 'round')}"),
    ]
    say("What the pack says that it covers", bold=True)
    say_table(facts, "<<")
    say()
    _say_sample(checked.sample)
    say()
    say("The pack is intact", bold=True)
    files = counted(len(contents.files), "file")
    say_wrapped(f"The key {checked.key.label} signed its {files}, and none has changed.", "  ")
    if proved := sum(each.verdict is not None for each in checked.sample):
        say_wrapped(f"The evidence of {counted(proved, 'round')} fits the checkpoint.", "  ")
    if own := [f"the {name}" for name in ("checkpoint", "seed") if name not in left_open]:
        say_wrapped(f"It has {join_with_and(own)} that you gave.", "  ")
    if "journal" not in left_open:
        say_wrapped("The journal gives the same sample, evidence, reports and other files.", "  ")
    say()
    say("Not checked", bold=True)
    for name in left_open:
        say_wrapped(NOT_CHECKED[name], "  - ")


def _say_sample(sample: list[CheckedRound]) -> None:
    outcomes = Counter(each.verdict.outcome if each.verdict else _NO_EVIDENCE for each in sample)
    names = [name for name in (*COLOURS, _NO_EVIDENCE) if outcomes[name]]
    counts = ", ".join(f"{outcomes[name]:,} {name}" for name in names).replace(
        " fault", " at fault"
    )
    say(f"The sample, judged from its evidence: {counts or 'no round'}", bold=True)
    for listed, verdict, _ in sample:
        name = f"{listed.source}/{listed.round}"
        if verdict is None:
            say(f"  {name}: not checked", "red")
            say_wrapped("The operator says that its evidence would be too large.", "    ")
        elif verdict.outcome != "verified":
            say(f"  {name}: {verdict.outcome}, in {listed.evidence}", COLOURS[verdict.outcome])
            causes = [finding.message for finding in verdict.findings]
            causes += (reason.in_words for reason in verdict.reasons)
            for cause in causes[:_CAUSES_SHOWN]:
                say_wrapped(cause, "    ")
            if rest := causes[_CAUSES_SHOWN:]:
                say(f"    And {len(rest):,} more, which --json lists.")
