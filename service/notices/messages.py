"""Word a notice and the daily digest, and fit them to a service's length."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

from domain.times import time_in_words
from domain.words import counted
from service.integrity.trusted_inputs import CHECKPOINT_HEADING
from service.notices.addresses import KINDS, Kind
from service.notices.matters import Matter, Survey, plain

LISTED_OF_A_KIND = 10  # A notice only counts the others.

_NOUNS: dict[Kind, str] = {
    "verify": "integrity warning",
    "deadline": "dispute deadline",
    "fairness": "fairness alarm",
    "feed": "failed feed check",
    "incident": "incident",
    "adjustment": "waiting adjustment",
}


class Origin(NamedTuple):
    """Which home a message is from."""

    folder: str
    url: str | None  # Of its dashboard.

    @classmethod
    def of(cls, home: Path, url: str | None) -> Self:
        return cls(home.resolve().name, url)

    @property
    def line(self) -> str:
        return f"Home: {plain(self.folder)}" + (f"\n{self.url}/" if self.url else "")


@dataclass(frozen=True)
class Message:
    title: str  # Only our own words, since it becomes a mail's header.
    paragraphs: Sequence[str]  # The most important first.
    footer: str
    unlisted: int = 0  # Matters that have no paragraph.
    checkpoint: str | None = None
    is_warning: bool = False

    def body(self, room: int) -> str:
        """Return the text, with as many paragraphs as fit. A checkpoint is whole or left out."""
        ending = [self.footer]
        if self.checkpoint:
            ending.append(f"{CHECKPOINT_HEADING}\n\n{self.checkpoint}")
        for shown in range(len(self.paragraphs), -1, -1):
            others = self.unlisted + len(self.paragraphs) - shown
            rest = [f"And {others:,} more. See the dashboard."] if others else []
            text = "\n\n".join([*self.paragraphs[:shown], *rest, *ending])
            if len(text) <= room:
                return text
        return self.footer


def notice(survey: Survey, matters: Sequence[Matter], origin: Origin) -> Message:
    """Return one message about all of these matters."""
    by_urgency = sorted(matters, key=lambda matter: KINDS.index(matter.kind))
    paragraphs = [
        f"{matter.line}\n{origin.url}{matter.page}" if origin.url else matter.line
        for _, of_a_kind in groupby(by_urgency, attrgetter("kind"))
        for matter in islice(of_a_kind, LISTED_OF_A_KIND)
    ]
    title = _title(survey, _count_by_kind(matters))
    return Message(title, paragraphs, origin.line, len(matters) - len(paragraphs), is_warning=True)


def digest(survey: Survey, origin: Origin) -> Message:
    """Return the daily digest: the last check, what is open, and the signed checkpoint."""
    paragraphs = [_last_check(survey)]
    if survey.error:
        paragraphs.append("The journal or its views cannot be read, so there are no figures.")
    else:
        verdicts = survey.verdicts
        paragraphs += [
            f"Open now: {_count_by_kind(survey.matters) or 'nothing that gets a notice'}.",
            f"Real-money rounds so far: {verdicts['verified']:,} verified, {verdicts['fault']:,} "
            f"with a fault, {verdicts['unverifiable']:,} unverifiable.",
        ]
    if survey.play_matters:
        paragraphs.append(f"Incidents and alarms in play money: {survey.play_matters:,}.")
    if survey.checkpoint:
        paragraphs.append(
            "Keep this message. Its checkpoint does not say that the rounds are right, but with "
            "it cutcard verify can later show that nothing recorded so far has been changed."
        )
    else:
        paragraphs.append("There is no checkpoint until the home passes a whole cutcard verify.")
    title = _title(survey, f"daily digest of {survey.at:%Y-%m-%d}")
    is_warning = not survey.checkpoint
    return Message(title, paragraphs, origin.line, 0, survey.checkpoint, is_warning)


def trial(origin: Origin) -> Message:
    return Message("Cutcard: a test", ["Notices can reach this address."], origin.line)


def _title(survey: Survey, subject: str) -> str:
    return f"Cutcard{' (sandbox)' if survey.is_sandbox else ''}: {subject}"


def _count_by_kind(matters: Sequence[Matter]) -> str:
    counts = Counter(matter.kind for matter in matters)
    return ", ".join(counted(counts[kind], noun) for kind, noun in _NOUNS.items() if counts[kind])


def _last_check(survey: Survey) -> str:
    if failed := survey.checks.failed:
        return f"The home is NOT intact: verify failed at {time_in_words(failed.at)}."
    whole, since = survey.checks
    words = "No whole verify has been run on this home."
    if whole:
        words = (
            f"The last whole verify found {counted(whole.events, 'event')} intact, at "
            f"{time_in_words(whole.at)}."
        )
    if since:
        words += f" A verify of the newer events alone passed at {time_in_words(since.at)}."
    return words
