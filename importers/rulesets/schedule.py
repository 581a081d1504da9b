"""Read a schedule, which says which rules were approved for each table, and from when."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from marshmallow import Schema, ValidationError

from domain.errors import CutcardError
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from domain.times import format_time
from importers.files.toml_files import error_in_file, read_toml, require_known
from importers.parsing import fields
from importers.parsing.times import TimeReader
from importers.rulesets.loading import load_ruleset, ruleset_file, ruleset_of_file, shipped_names

_MAX_ENTRIES = 5000
ALWAYS = datetime.min.replace(tzinfo=UTC)  # The start of an entry that names none.


class Entry(NamedTuple):
    """One entry of a schedule: the rules of a table from a time on."""

    table: str | None  # None for every table that has no entry of its own in force.
    start: datetime
    rules: Ruleset


class Schedule:
    """Chooses each round's rules by its table and time."""

    def __init__(self, name: str, entries: Iterable[Entry]) -> None:
        self.name = name
        self.entries = list(entries)
        self._used: set[str | None] = set()  # The tables whose entries gave some round its rules.
        self._by_table: dict[str | None, list[Entry]] = {}
        for entry in sorted(self.entries, key=lambda entry: entry.start, reverse=True):
            of_table = self._by_table.setdefault(entry.table and entry.table.casefold(), [])
            if of_table and of_table[-1].start == entry.start:
                raise ValidationError(
                    f"{entry.table or 'every table'} has two entries with one start"
                )
            of_table.append(entry)

    def rules_for(self, record: RoundRecord) -> Ruleset:
        """Return the rules in force for the round.

        Raises ValidationError rather than judge a round by rules that may not be its own.
        """
        if record.table is None and any(self._by_table):
            raise fields.error_at("table", f"is missing, and {self.name} goes by table")
        if entry := self.entry_for(record):
            return entry.rules
        if record.time is None and self._entries_for(record):
            raise fields.error_at("time", f"is missing, and {self.name} goes by time")
        when = f" at {format_time(record.time)}" if record.time else ""
        raise ValidationError(f"{self.name} has no rules for table {record.table or 'any'}{when}")

    def entry_for(self, record: RoundRecord) -> Entry | None:
        """Return the entry in force, or None if there is none or the round does not show which."""
        if record.table is None and any(self._by_table):
            return None
        for entry in self._entries_for(record):
            if record.time is None and entry.start != ALWAYS:
                return None
            if entry.start <= (record.time or ALWAYS):
                self._used.add(entry.table and entry.table.casefold())
                return entry
        return None

    def _entries_for(self, record: RoundRecord) -> list[Entry]:
        own = self._by_table.get(record.table.casefold(), []) if record.table else []
        return own + self._by_table.get(None, [])

    def unused_entries_warning(self) -> str | None:
        """Return a warning if a table's entries went unused while those for every table were used.

        A mistyped table would otherwise send its rounds to the wrong rules unnoticed.
        """
        unused = [table for table in self._by_table if table and table not in self._used]
        if unused and None in self._used:
            return f"no round met the entries of {self.name} for {', '.join(unused[:10])}."
        return None


def load_rules(name_or_file: str, zone: tzinfo | None) -> Ruleset | Schedule:
    """Read what `--ruleset` names: a ruleset or a schedule. `zone` is for starts that name none."""
    if name_or_file in shipped_names():
        return load_ruleset(name_or_file)
    path = ruleset_file(name_or_file, Path())
    settings = read_toml(path)
    if "schedule" not in settings:
        if any(isinstance(value, list) for value in settings.values()):
            raise CutcardError(f"{path}: in a schedule, each entry is headed [[schedule]].")
        return ruleset_of_file(name_or_file, settings)
    try:
        return Schedule(path.name, _read_entries(settings, path.parent, zone))
    except ValidationError as error:
        raise error_in_file(path, error) from None


def _read_entries(settings: dict[str, Any], folder: Path, zone: tzinfo | None) -> list[Entry]:
    times = TimeReader(order=None, zone=zone, note=lambda _: None)

    def read_start(value: object) -> datetime:
        return times.read(str(value) if type(value) is date else value)

    def read_ruleset(value: object) -> Ruleset:
        return load_ruleset(fields.read_text(value, 1000), folder)

    class EntrySchema(Schema):
        table = fields.Text(load_default=None)
        start = fields.Part(read_start, load_default=ALWAYS)
        ruleset = fields.Part(read_ruleset, required=True)

    schema = EntrySchema()

    def read_entry(value: object) -> Entry:
        if not isinstance(value, dict):
            raise ValidationError("must be a table of table, start and ruleset")
        require_known(value, schema.fields, "table, start or ruleset")
        entry = schema.load(value)
        return Entry(entry["table"], entry["start"], entry["ruleset"])

    require_known(settings, ["schedule"], "part of a schedule")
    entries = fields.Items(read_entry, _MAX_ENTRIES, least=1)
    return list(Schema.from_dict({"schedule": entries})().load(settings)["schedule"])
