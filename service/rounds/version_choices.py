"""List a round's versions side by side, so that staff can choose the one to stand."""

from typing import NamedTuple

from domain.rounds.fold import fold
from domain.rounds.versions import State, Telling
from domain.streams import RoundKey, telling_number
from importers.history.repeats import differences
from service.core.home import Home
from service.rounds.replay import origin_in_words
from service.rounds.versions import read_versions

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
    standing = versions.standing
    others = sorted(versions.contesting + versions.replaced, key=_number)[-MAX_LISTED:]
    if standing is None or standing.opened.origin is None or not others:
        return []
    return [_described(home, version, standing) for version in (standing, *others)]


def _described(home: Home, version: Telling, standing: Telling) -> Version:
    opened, rules = version.opened, home.journal.ruleset(version.opened.ruleset)
    return Version(
        _number(version),
        version.state,
        origin_in_words(home, opened.origin) if opened.origin else "",
        opened.rules_in_words(rules),
        () if version is standing else differences(standing.events, fold(version.events), rules),
    )


def _number(version: Telling) -> int:
    return telling_number(version.stream)
