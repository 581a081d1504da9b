"""List a round's versions side by side, so that staff can choose the one to stand."""

from typing import NamedTuple

from domain.rounds.fold import fold
from domain.rounds.versions import RoundVersion, State
from domain.streams import RoundKey
from importers.history.repeats import differences
from service.core.home import Home
from service.rounds.replay import origin_in_words
from service.rounds.versions import number_of, read_versions

MAX_LISTED = 50


class Version(NamedTuple):
    number: int
    state: State
    origin: str
    ruleset: str
    differences: tuple[str, ...]  # From the version that stands.


def versions_to_choose_from(home: Home, key: RoundKey) -> list[Version]:
    """Return the version that stands, then the latest that could. It is empty if none could."""
    versions = read_versions(home.journal, [key])[key]
    current = versions.current
    others = sorted(versions.contesting + versions.replaced, key=number_of)[-MAX_LISTED:]
    if current is None or current.opened.origin is None or not others:
        return []
    return [_describe(home, version, current) for version in (current, *others)]


def _describe(home: Home, version: RoundVersion, current: RoundVersion) -> Version:
    opened, rules = version.opened, home.journal.ruleset(version.opened.ruleset)
    changes = () if version is current else differences(current.events, fold(version.events), rules)
    return Version(
        number=number_of(version),
        state=version.state,
        origin=origin_in_words(home, opened.origin) if opened.origin else "",
        ruleset=opened.rules_in_words(rules),
        differences=changes,
    )
