"""Print what came of sending notices."""

from cli.printing.output import say_on_stderr, warn
from domain.errors import CutcardError
from domain.words import counted, join_with_and
from service.core.logs import error_fields, report
from service.notices.sending import Outcome, Pass


def outcome_in_words(outcome: Outcome) -> str:
    sent = []
    if outcome.told:
        sent.append(f"a notice of {counted(outcome.told, 'matter')}")
    if outcome.has_digest:
        sent.append(f"the digest {'with its' if outcome.has_checkpoint else 'with no'} checkpoint")
    words = f"sent {join_with_and(sent)}" if sent else "nothing was sent"
    if outcome.held_back:
        words += f", and held back {counted(outcome.held_back, 'matter')} to prevent a flood"
    return f"{outcome.name}: {words}."


def warn_of_failures(result: Pass) -> None:
    if isinstance(result.error, CutcardError):
        warn(f"notices may be missing. {result.error}")
    elif result.error:
        summary = f"notices may be missing, after an unexpected {type(result.error).__name__}."
        report("warning", "notices-stalled", summary, **error_fields(result.error))
    for outcome in result.outcomes:
        if outcome.failure:
            say_on_stderr(f"Not sent to {outcome.name}: {outcome.failure}. It will be tried again.")
