"""Save, change and remove a source. Its rules and mapping are copied into the journal."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from domain.errors import InputError
from domain.feeds.due_times import MAX_DUE_TIMES
from domain.feeds.events import (
    RulesEntry,
    SavedMapping,
    SavedRules,
    SourceRemoved,
    SourceSaved,
    SourceSettings,
    TaggedSourceSaved,
    TaggedSourceSettings,
)
from domain.rules import Ruleset, digest_of
from domain.streams import TABLE_SOURCE, Entry, source_stream
from domain.tags import MAX_TAGS, tag_text, tags_from
from domain.words import make_storable
from importers.files.encoding import decode_text
from importers.files.toml_files import read_toml_bytes
from importers.mappings.loading import parse_mapping
from importers.rulesets import schedule
from service.core.home import Home, now
from service.core.retry import retry_if_stale
from service.sources.saved import require_saved, saved_source, saved_sources

MAX_SOURCES = 1000

Rules = Ruleset | schedule.Schedule


def read_mapping_to_save(path: Path) -> SavedMapping:
    """Read a mapping's file, and check it. Raises CutcardError."""
    content = read_toml_bytes(path)
    parse_mapping(content, path)
    return SavedMapping(make_storable(path.name), decode_text(content))


def save(
    home: Home,
    name: str,
    given: Mapping[str, Any],
    rules: Rules | None,
    without: Collection[str],
    by: str,
) -> tuple[SourceSettings | None, SourceSettings]:
    """Save a source, and return its settings before and after.

    `given` has the new values of some of `SourceSettings`, and `without` names those to drop.
    Any others stay as they were, and so does each tag that `given` does not name under `tag`.
    """
    if TABLE_SOURCE in (name, given.get("source")):
        raise InputError(f"The source {TABLE_SOURCE} is the built-in table's, and sends no files.")
    if len(given.get("due", ())) > MAX_DUE_TIMES:
        raise InputError(f"A source can have at most {MAX_DUE_TIMES} due times.")
    new = {**given, "ruleset": _as_saved(rules)} if rules else given

    def attempt() -> tuple[SourceSettings | None, SourceSettings]:
        version = home.journal.version_of(source_stream(name))
        old = source.settings if (source := saved_source(home.journal, name)) else None
        if old is None and len(saved_sources(home)) >= MAX_SOURCES:
            raise InputError(f"A home can have at most {MAX_SOURCES:,} saved sources.")
        before = asdict(old or SourceSettings())
        kept = {key: value for key, value in before.items() if key not in without}
        tags = tags_from(kept.get("tag", "")) | given.get("tag", {})
        event = _saved_with({**kept, **new, "tag": tags}, by)
        settings = event.settings
        if settings != old:
            rulesets = dict.fromkeys(entry.rules for entry in _entries_of(rules))
            adoptions = [entry for each in rulesets for entry in home.journal.adoption_of(each)]
            saved = Entry(source_stream(name), version + 1, event)
            home.journal.append([*adoptions, saved])
        return old, settings

    return retry_if_stale(attempt)


def _saved_with(values: dict[str, Any], by: str) -> SourceSaved:
    """Return the event that saves these settings. A tag with an empty value is dropped."""
    tags = {name: value for name, value in values.pop("tag").items() if value}
    if len(tags) > MAX_TAGS:
        raise InputError(f"A source can have at most {MAX_TAGS} tags.")
    if tags:
        return TaggedSourceSaved(by, now(), TaggedSourceSettings(**values, tag=tag_text(tags)))
    return SourceSaved(by, now(), SourceSettings(**values))


def remove(home: Home, name: str, by: str) -> None:
    """Stop using a source's settings, and expect no more of its files."""

    def attempt() -> None:
        version = home.journal.version_of(source_stream(name))
        require_saved(home, name)
        home.journal.append([Entry(source_stream(name), version + 1, SourceRemoved(by, now()))])

    retry_if_stale(attempt)


def _as_saved(rules: Rules) -> SavedRules:
    entries = tuple(
        RulesEntry(digest_of(ruleset), table, None if start == schedule.ALWAYS else start)
        for table, start, ruleset in _entries_of(rules)
    )
    name = make_storable(rules.name)
    return SavedRules(name, entries, is_schedule=isinstance(rules, schedule.Schedule))


def _entries_of(rules: Rules | None) -> list[schedule.Entry]:
    """Return a schedule's entries. A single ruleset is one entry, for every table and time."""
    if isinstance(rules, schedule.Schedule):
        return rules.entries
    return [schedule.Entry(None, schedule.ALWAYS, rules)] if rules else []
