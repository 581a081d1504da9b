"""Which rules were approved for each table, and from when."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, tzinfo
from pathlib import Path
from typing import Any, NamedTuple

from marshmallow import Schema, ValidationError

from domain.errors import CutcardError
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset
from domain.times import format_time
from importers.files.toml_files import read_toml, refusal, require_known
from importers.parsing import fields as f
from importers.parsing.times import TimeReader
from importers.rulesets.loading import load_ruleset, ruleset_file, ruleset_in, shipped_names

_ALWAYS = datetime.min.replace(tzinfo=UTC)


class Term(NamedTuple):
    table: str | None  # None for every table that has no term of its own in force.
    start: datetime
    rules: Ruleset


class Schedule:
    def __init__(self, name: str, terms: Iterable[Term]) -> None:
        self.name = name
        self._met: set[str | None] = set()  # The tables whose entries a round has met.
        self._by_table: dict[str | None, list[Term]] = {}
        for term in sorted(terms, key=lambda term: term.start, reverse=True):
            of_table = self._by_table.setdefault(term.table and term.table.casefold(), [])
            if of_table and of_table[-1].start == term.start:
                raise ValidationError(
                    f"{term.table or 'every table'} has two entries with one start"
                )
            of_table.append(term)

    def rules_for(self, record: RoundRecord) -> Ruleset:
        """Raises ValidationError rather than judge a round by rules that may not be its own."""
        if record.table is None and any(self._by_table):
            raise ValidationError({"table": [f"is missing, and {self.name} goes by table"]})
        own = self._by_table.get(record.table.casefold(), []) if record.table else []
        for term in own + self._by_table.get(None, []):
            if record.time is None and term.start != _ALWAYS:
                raise ValidationError({"time": [f"is missing, and {self.name} goes by time"]})
            if term.start <= (record.time or _ALWAYS):
                self._met.add(term.table and term.table.casefold())
                return term.rules
        when = f" at {format_time(record.time)}" if record.time else ""
        raise ValidationError(f"{self.name} has no rules for table {record.table or 'any'}{when}")

    def doubt(self) -> str | None:
        """A mistyped table would send its rounds to the rules for every table, unnoticed."""
        unmet = [table for table in self._by_table if table and table not in self._met]
        if unmet and None in self._met:
            return f"no round met the entries of {self.name} for {', '.join(unmet[:10])}."
        return None


def load_rules(name_or_file: str, zone: tzinfo | None) -> Ruleset | Schedule:
    """`zone` is for a schedule's starts that name none."""
    if name_or_file in shipped_names():
        return load_ruleset(name_or_file)
    path = ruleset_file(name_or_file, Path())
    settings = read_toml(path)
    if "schedule" not in settings:
        if any(isinstance(value, list) for value in settings.values()):
            raise CutcardError(f"{path}: in a schedule, each entry is headed [[schedule]].")
        return ruleset_in(name_or_file, settings)
    times = TimeReader(None, zone, lambda _: None)
    fields: dict[str, Any] = {
        "table": f.Text(load_default=None),
        "start": f.Part(
            lambda x: times.read(str(x) if type(x) is date else x), load_default=_ALWAYS
        ),
        "ruleset": f.Part(lambda x: load_ruleset(f.read_text(x, 1000), path.parent), required=True),
    }
    schema = Schema.from_dict(fields)()

    def read_term(entry: Any) -> Term:
        if not isinstance(entry, dict):
            raise ValidationError("must be a table of table, start and ruleset")
        require_known(entry, fields, "table, start or ruleset")
        term = schema.load(entry)
        return Term(term["table"], term["start"], term["ruleset"])

    try:
        require_known(settings, ["schedule"], "part of a schedule")
        terms = Schema.from_dict({"schedule": f.Items(read_term, 5000, least=1)})().load(settings)
        return Schedule(path.name, terms["schedule"])
    except ValidationError as error:
        raise refusal(path, error) from None
