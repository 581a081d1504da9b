"""Read saved sources from the journal, and complete an import's options from them."""

from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from domain.errors import UnknownError
from domain.feeds.events import SavedRules, SourceRemoved, SourceSaved, SourceSettings, tags_in
from domain.rules import Ruleset
from domain.streams import SOURCE_PREFIX, source_stream
from importers.mappings.loading import parse_mapping
from importers.parsing.times import read_zone
from importers.reading import Options
from importers.rulesets.schedule import ALWAYS, Entry, Schedule
from journal.reader import Reader
from service.core.home import Home

Change = SourceSaved | SourceRemoved


class SavedSource(NamedTuple):
    """A source's settings as they were last saved."""

    name: str
    settings: SourceSettings
    by: str  # Who last changed it.
    at: datetime

    @property
    def recorded_as(self) -> str:
        """The source that its rounds and rows are recorded under."""
        return self.settings.source or self.name


def saved_source(journal: Reader, name: str) -> SavedSource | None:
    """Return the source, or None if it was never saved or has been removed."""
    last = journal.last_entry(source_stream(name))
    if last and isinstance(saved := last.event, SourceSaved):
        return SavedSource(name, saved.settings, saved.by, saved.at)
    return None


def saved_sources(home: Home) -> dict[str, SavedSource]:
    """Return the sources that are saved now, in the order of their names."""
    found = (saved_source(home.journal, name) for name in names_ever_saved(home))
    return {source.name: source for source in found if source}


def names_ever_saved(home: Home) -> list[str]:
    """Return the names of the saved sources and of the removed ones, in order."""
    return [name.removeprefix(SOURCE_PREFIX) for name in home.journal.streams_under(SOURCE_PREFIX)]


def changes_of(home: Home, name: str) -> list[Change]:
    """Return each time that the source was saved or removed, oldest first."""
    return [event for event in home.journal.read(source_stream(name)) if isinstance(event, Change)]


def require_saved(home: Home, name: str) -> SavedSource:
    """Return the saved source. Raises UnknownError."""
    if source := saved_source(home.journal, name):
        return source
    raise UnknownError(f"No source {name!r:.100} is saved. `cutcard source list` lists them.")


def options_for(home: Home, given: Options) -> Options:
    """Complete the options from the saved source that they name, if any. The given ones win."""
    source = saved_source(home.journal, given.source) if given.source else None
    return completed(given, source, home.journal) if source else given


def completed(given: Options, source: SavedSource, journal: Reader) -> Options:
    """Return the given options, with the source's in place of those that were left out."""
    saved, mapping = source.settings, given.mapping
    if saved.mapping and not mapping:
        parsed = parse_mapping(saved.mapping.toml.encode(), Path(saved.mapping.name))
        mapping = replace(parsed, is_saved=True)
    return Options(
        rules=given.rules or (_rules_of(saved.ruleset, journal) if saved.ruleset else None),
        source=source.recorded_as,
        mapping=mapping,
        zone=given.zone or (read_zone(saved.timezone) if saved.timezone else None),
        mark=given.mark or saved.decimal_mark,
        order=given.order or saved.date_order,
        encoding=given.encoding or saved.encoding,
        currency=given.currency or saved.currency,
        games=given.games or saved.game,
        extract=given.extract or saved.extract,
        tags={**tags_in(saved), **given.tags},
        saved_source=source.name,
    )


def _rules_of(saved: SavedRules, journal: Reader) -> Ruleset | Schedule:
    entries = [
        Entry(entry.table, entry.start or ALWAYS, journal.ruleset(entry.ruleset))
        for entry in saved.entries
    ]
    return Schedule(saved.name, entries) if saved.is_schedule else entries[0].rules
