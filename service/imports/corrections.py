"""Correct a mistake with new events: retract an import, or accept another version of a round."""

from typing import NamedTuple

from sqlalchemy import Connection

from domain.casework.events import AdjustmentApproved
from domain.errors import InputError
from domain.events import (
    ErasableRetraction,
    Event,
    ImportRetracted,
    Origin,
    RoundContested,
    VersionAccepted,
    VersionReplaced,
)
from domain.rounds.fold import fold
from domain.rounds.record import RoundRecord
from domain.rounds.versions import RoundVersion
from domain.streams import Entry, entries, retraction_stream
from domain.times import time_in_words
from domain.words import counted, join_with_and, make_storable
from importers.history.repeats import differences, is_already_stored
from journal.free_text import FreeText, keep
from projections.adjustments.queries import (
    adjustments_resting_on_import,
    adjustments_resting_on_round,
)
from projections.imports.queries import Import, count_in_force, imports_named, imports_overlapping
from projections.runner.views import position_of
from service.core.home import Home, now
from service.core.reasons import read_reason
from service.core.retry import retry_if_stale
from service.imports.adjustment_effects import count_lines_paid_by
from service.imports.import_players import players_in_import
from service.imports.kept_parts import contests_other_players, parts_to_keep, with_kept_parts
from service.rounds.replay import find_round, origin_in_words
from service.rounds.versions import Versions, number_of, read_versions

# A correction is planned again if one of these is recorded before it commits: an approval may
# rest on what it changes, and another correction could leave two versions of a round in force.
# Other events do not hold it up, or it could never commit beside steady posting.
_DECISIVE = (AdjustmentApproved, ImportRetracted, VersionAccepted)


class Retraction(NamedTuple):
    """What retracting an import has withdrawn."""

    withdrawn: Import
    rounds: int
    transactions: int
    to_import_again: list[Import]  # Other imports, which overlapped with it.
    unpaid_again: int  # How many lines of adjustments it had paid.


class Acceptance(NamedTuple):
    """The version of a round that is now in force."""

    source: str
    round: str
    version: int
    origin: str  # Its file and line, in words.
    players_left_out: int = 0  # Of the version that it replaces, where it is only a part.
    retagged: tuple[str, str] | None = None  # The first player's tags that change, old and new.

    @property
    def warning(self) -> str:
        """Sentences on the players who are no longer in the round or have other tags, if any."""
        sentences = []
        if self.players_left_out:
            sentences.append(
                f"The records of {counted(self.players_left_out, 'other player')} disagree with "
                "its cards, and no longer count. Import their corrected parts."
            )
        if self.retagged:
            old, new = (tags or "no tags" for tags in self.retagged)
            sentences.append(
                f"Money that was reported under {old} now counts under {new}. If that is wrong, "
                "retract this version's import, and import it again with the right tags."
            )
        return " ".join(sentences)


def retract(home: Home, id_or_file: str, reason: str, by: str) -> Retraction:
    """Withdraw all that an import recorded. Raises InputError.

    The reason is kept as free text about every player whom the import named.
    """
    words = FreeText(read_reason(reason, "A retraction"))

    def attempt() -> Retraction:
        with home.views.current() as connection:
            found, seen = _find_import(connection, id_or_file), position_of(connection)
            _require_no_adjustments(
                adjustments_resting_on_import(connection, found), f"Import {found.id}"
            )
            in_force = count_in_force(connection, found.id)
            retraction = Retraction(
                withdrawn=found,
                rounds=in_force.rounds,
                transactions=in_force.wallet_rows,
                to_import_again=imports_overlapping(connection, found),
                unpaid_again=count_lines_paid_by(connection, home.journal, found.id),
            )
        journal = home.journal
        keep(home.private, words, players_in_import(journal, found.id, 0, seen))
        retracted = ErasableRetraction(found.id, words.hash, now(), by)
        journal.append([Entry(retraction_stream(found.id), 1, retracted)], seen, _DECISIVE)
        # An import that was still running may have recorded more until now.
        if late := players_in_import(journal, found.id, seen, journal.last_position()):
            keep(home.private, words, late)
        return retraction

    return retry_if_stale(attempt)


def _require_no_adjustments(adjustments: list[str], what: str) -> None:
    """Refuse to change something that these approved adjustments rest on."""
    if adjustments:
        raise InputError(
            f"{what} has to stand while an approved adjustment rests on it: "
            f"{join_with_and(adjustments[:10])}. "
            "Two people can reverse an adjustment in the dashboard."
        )


def _find_import(connection: Connection, id_or_file: str) -> Import:
    found = imports_named(connection, make_storable(id_or_file))
    if not found:
        raise InputError(f"Unknown import {id_or_file!r}. `cutcard imports` lists them.")
    in_force = [import_ for import_ in found if import_.retracted_at is None]
    if not in_force and (at := found[-1].retracted_at):
        raise InputError(f"Import {found[-1].id} was already retracted, on {time_in_words(at)}.")
    if in_force[1:]:
        choices = " or ".join(import_.id for import_ in in_force[:10])
        raise InputError(f"Several imports are of {id_or_file}: name {choices}.")
    return in_force[0]


def accept(
    home: Home, reference: str, reason: str, by: str, version: int | None = None
) -> Acceptance:
    """Put another version of a round in force. Raises InputError.

    Without `version`, the round must have exactly one conflicting version.
    """
    reason = read_reason(reason, "Accepting a version")

    def attempt() -> Acceptance:
        with home.views.current() as connection:
            located, seen = find_round(connection, reference), position_of(connection)
            key = located.source, located.round
            _require_no_adjustments(
                adjustments_resting_on_round(connection, *key), f"Round {reference}"
            )
        versions = read_versions(home.journal, [key])[key]
        chosen = _choose_version(home, versions, reference, version)
        accepted = VersionAccepted(reason, now(), by)
        assert versions.current, "A version is chosen only in place of one."
        kept = parts_to_keep(versions.current, chosen, home.journal.ruleset(chosen.opened.ruleset))
        new = _acceptance_entries(home, versions, chosen, accepted, kept.events)
        home.journal.append(new, seen, _DECISIVE)
        origin = origin_in_words(home, _origin(chosen))
        retagged = _changed_tags(fold(versions.current.events), fold(chosen.events))
        return Acceptance(*key, number_of(chosen), origin, kept.players_left_out, retagged)

    return retry_if_stale(attempt)


def _changed_tags(old: RoundRecord, new: RoundRecord) -> tuple[str, str] | None:
    """Return the old and the new tags of the first player for whom they differ."""
    known = set(old.tag_holders)
    pairs = (
        (old.tags.get(name, ""), new.tags.get(name, ""))
        for name in new.tag_holders
        if name in known
    )
    return next((pair for pair in pairs if pair[0] != pair[1]), None)


def _choose_version(
    home: Home, versions: Versions, reference: str, number: int | None
) -> RoundVersion:
    if versions.current is None:
        raise InputError(f"Round {reference} was retracted. Import the version that should stand.")
    if versions.current.opened.origin is None:
        raise InputError(f"Round {reference} was dealt at this home's own table, and stands.")
    if number is None and len(versions.contesting) == 1:
        return versions.contesting[0]
    others = {number_of(other): other for other in versions.contesting + versions.replaced}
    if number is not None and number in others:
        return others[number]
    if number is None and not versions.contesting:
        problem = "has no conflict to settle (for one between wallet rows, retract an import)"
    else:
        problem = f"has no other version {number}" if number else "has several conflicting versions"
    listed = (f"{key} ({origin_in_words(home, _origin(others[key]))})" for key in sorted(others))
    choices = f" --version takes {' or '.join(listed)}." if others else ""
    raise InputError(f"Round {reference} {problem}.{choices}")


def _acceptance_entries(
    home: Home,
    versions: Versions,
    chosen: RoundVersion,
    accepted: VersionAccepted,
    kept_parts: list[Event],
) -> list[Entry]:
    """Return the entries that put the chosen version in force, and mark the others as replaced.

    A conflict is not settled if it came after the chosen version, or is about a player whom that
    version lacks. It now contests the chosen one.
    """
    at = accepted.at
    # A version in parts outlasts any one import. It carries the parts that a retraction restores.
    rests_on = "" if chosen.is_in_parts else _origin(chosen).import_id
    replaced = VersionReplaced(chosen.stream, rests_on, at)
    replacements: list[Entry] = []
    events: list[Event] = [accepted, *kept_parts]
    chosen_record, standing = fold(chosen.events), with_kept_parts(chosen, kept_parts)
    for other in filter(None, (versions.current, *versions.replaced, *versions.contesting)):
        if other is chosen:
            continue
        record, rules = fold(other.events), home.journal.ruleset(other.opened.ruleset)
        stays_open = other.state == "contests" and (
            not is_already_stored(standing, record, rules)
            if number_of(other) > number_of(chosen)
            else contests_other_players(record, chosen_record, standing, rules)
        )
        if stays_open:
            differs = differences(standing, record, rules)
            events.append(RoundContested(other.stream, differs, _origin(other), at))
        else:
            replacements += entries(other.stream, [replaced], after=len(other.stored))
    return replacements + entries(chosen.stream, events, after=len(chosen.stored))


def _origin(version: RoundVersion) -> Origin:
    origin = version.opened.origin
    assert origin, "Only imports bring other versions."
    return origin
