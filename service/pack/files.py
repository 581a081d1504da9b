"""The files of a pack that follow from the journal alone: all but the evidence and the list."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

from domain.times import to_microseconds
from importers.sheets.writing import csv_chunks
from projections.fairness import queries as fairness
from projections.fairness.alarms import alarm_json, alarm_records
from projections.fairness.payouts import recent_payouts, returns_json
from projections.fairness.returns import returns, whole_days
from projections.findings.incidents import incident, incident_ids
from replay.evidence.pack import CHECKPOINT_FILE
from service.casework.incident_cases import case_json, cases_of
from service.core.home import Home
from service.feeds.checks import feed_check_json, feed_checks
from service.integrity.checker import CHECKER_FILE_NAME, checker_page
from service.pack.request import PackRequest
from service.pack.rules import rules_file, ruleset_toml, use_rows, uses_of_rules
from service.reports.definition import ReportRequest
from service.reports.formats import Format, write_report
from service.reports.generate import Snapshot, build_report
from service.reports.kinds import KINDS

Writer = Callable[[IO[bytes]], object]

_REPORT_FORMATS: tuple[Format, ...] = "csv", "json"  # A workbook's bytes are not the same twice.


class DerivedFile(NamedTuple):
    name: str
    about: str  # For the index page.
    write: Writer


def text_writer(content: str) -> Writer:
    return lambda file: file.write(content.encode())


def derived_files(home: Home, snapshot: Snapshot, request: PackRequest) -> Iterator[DerivedFile]:
    """Yield the files in their order. `home` is as it stood at the checkpoint."""
    yield DerivedFile(CHECKPOINT_FILE, "The signed checkpoint.", text_writer(snapshot.seal.signed))
    yield from _reports(snapshot, request)
    yield DerivedFile(
        "incidents.jsonl",
        "The incidents that overlap the period, and earlier ones that were still to be closed, "
        "or told to the regulator. Each has its whole figures, which may reach outside the period.",
        _json_lines(_incidents(snapshot, request)),
    )
    if request.book == "real":
        checks = feed_checks(home, snapshot.connection, snapshot.last_event_at)
        yield DerivedFile(
            "feeds.jsonl",
            "Whether each source had sent all that it should have. The checks cover all time up "
            "to the checkpoint. One that had nothing to compare is left out, and has not passed.",
            _json_lines(map(feed_check_json, checks)),
        )
    yield from _fairness(snapshot, request)
    yield from _rules(snapshot, request)
    yield DerivedFile(
        CHECKER_FILE_NAME,
        "A page that checks the proofs of one evidence file in a browser, and shows its round. "
        "It does not referee, and it comes from the operator too.",
        text_writer(checker_page()),
    )


def _json_lines(values: Iterable[dict[str, Any]]) -> Writer:
    return lambda file: file.writelines(f"{json.dumps(value)}\n".encode() for value in values)


def _reports(snapshot: Snapshot, request: PackRequest) -> Iterator[DerivedFile]:
    made_at = snapshot.last_event_at
    for name, kind in KINDS.items():
        asked = ReportRequest(name, request.days, request.book, request.tags)
        for file_format in _REPORT_FORMATS:
            yield DerivedFile(
                f"reports/{name}.{file_format}",
                f"The report “{kind.title}”{', for programs' if file_format == 'json' else ''}.",
                partial(write_report, build_report(snapshot, asked, made_at), file_format),
            )


def _incidents(snapshot: Snapshot, request: PackRequest) -> Iterator[dict[str, Any]]:
    start, end = request.days.period
    ids = sorted(incident_ids(snapshot.connection, only_open=False))
    cases = cases_of(snapshot.journal, snapshot.connection, ids, snapshot.last_event_at)
    for id_ in ids:
        found = incident(snapshot.connection, id_)
        is_done = found.status == "closed" and not cases[id_].waiting
        was_over = is_done and to_microseconds(found.last) < start
        if found.book == request.book and to_microseconds(found.first) < end and not was_over:
            yield case_json(found, cases[id_])


def _fairness(snapshot: Snapshot, request: PackRequest) -> Iterator[DerivedFile]:
    connection = snapshot.connection
    scopes = list(fairness.scopes(connection, snapshot.journal, book=request.book))
    results = (result for scope in scopes for result in fairness.results(connection, scope))
    yield DerivedFile(
        "fairness.jsonl",
        "Each table's fairness tests. They cover all its rounds up to the checkpoint, from its "
        "last closed alarm if it has one, since a test runs on from one period into the next.",
        _json_lines(map(fairness.result_json, results)),
    )
    alarms = (one for scope in scopes for one in alarm_records(connection, snapshot.journal, scope))
    yield DerivedFile(
        "alarms.jsonl",
        "Every fairness alarm that was open at the checkpoint, or had been closed by then.",
        _json_lines(map(alarm_json, alarms)),
    )
    in_utc = whole_days(request.days.first, request.days.last)
    recent = recent_payouts(connection, scopes, "table", snapshot.last_event_at, request.days.last)
    yield DerivedFile(
        "returns.jsonl",
        "Each table's return to player, by bet. Its days are the period's, but always in UTC. "
        "Each row also has paid over staked, for the 30 days up to the period's end.",
        _json_lines(returns_json(returns(connection, scopes, period=in_utc), recent)),
    )


def _rules(snapshot: Snapshot, request: PackRequest) -> Iterator[DerivedFile]:
    uses = uses_of_rules(snapshot, request)
    yield DerivedFile(
        "rules.csv",
        "Which ruleset the period's rounds were judged by, at each table and from when to when.",
        lambda file: file.writelines(csv_chunks(use_rows(snapshot, request, uses))),
    )
    for digest in dict.fromkeys(place.digest for place in uses):
        rules = snapshot.journal.ruleset(digest)
        about = f"The ruleset “{rules.name}”, in words and as settings."
        yield DerivedFile(rules_file(digest), about, text_writer(ruleset_toml(rules)))
