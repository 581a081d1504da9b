"""Compare each filed report with the same report as it is now.

Totals come from running totals, so they are always compared. Rows take as long as the report. So a
page compares only so many, and for the rest it goes by the last whole comparison.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection

from domain.errors import CutcardError, InputError
from domain.filings import Figures, Filing, FilingChangeAccepted
from domain.times import format_time
from domain.words import counted
from importers.sheets.grid import text_of
from journal.reader import Reader
from projections.runner.views import position_of
from service.core.home import Home, now
from service.core.reasons import read_reason
from service.core.release import this_release
from service.core.retry import retry_if_stale
from service.filings import records
from service.filings.figures import (
    Change,
    Totals,
    changes_between,
    digest_of,
    figures_of,
    side_by_side,
    totals_in,
    totals_of,
)
from service.reports.definition import Body
from service.reports.formats import request_json
from service.reports.generate import body_of

State = Literal["unchanged", "changed", "accepted", "replaced", "withdrawn"]

ROWS_FOR_A_PAGE = 2000  # The most that are compared while someone waits.
_LEAST_COST_ROWS = 50  # What it counts as to read a report that has few rows.
# In the private store: the filings that had changed when their rows were last compared.
_CHANGED_FILINGS = "changed-filings"


class Comparison(NamedTuple):
    """How a filing stands. One that was replaced or withdrawn is not compared."""

    filing: Filing
    state: State
    totals: Totals = MappingProxyType({})  # As they are now.
    has_unread_rows: bool = False  # The totals agree, and the rows were not compared this time.
    replaced_by: str | None = None

    @property
    def stands(self) -> bool:
        return self.state not in ("replaced", "withdrawn")

    @property
    def figures(self) -> list[Change]:
        """Each total, as filed and as it is now."""
        filed = totals_in(self.filing.filed.figures)
        return list(side_by_side(filed, self.totals if self.stands else filed))

    @property
    def changes(self) -> list[Change]:
        return [change for change in self.figures if change.is_real]

    @property
    def in_words(self) -> str:
        filing, accepted = self.filing, self.filing.accepted
        if filing.withdrawn:
            return f"It was withdrawn by {filing.withdrawn.by}: {filing.withdrawn.reason}"
        if self.replaced_by:
            return f"It was replaced by {self.replaced_by}."
        if self.state == "changed":
            return self._change_in_words
        unread = " Its rows were not compared just now." if self.has_unread_rows else ""
        if self.state == "accepted" and accepted:
            return f"Its change was accepted by {accepted.by} ({accepted.reason}).{unread}"
        return f"Its totals are as filed.{unread}" if unread else "Every figure is as filed."

    @property
    def _change_in_words(self) -> str:
        words = "Its totals are as filed, and its rows have changed."
        if changes := len(self.changes):
            verb = "has" if changes == 1 else "have"
            words = f"Since it was filed, {counted(changes, 'total')} {verb} changed."
        if (release := self.filing.filed.release) != this_release():
            words += f" It was filed with release {release}, which may have derived it differently."
        return words

    @property
    def totals_digest(self) -> str:
        return digest_of(self.totals)


def compare_filings(
    home: Home,
    connection: Connection,
    *,
    most_rows: int | None = None,
    kind: str | None = None,
    id_: str | None = None,
) -> list[Comparison]:
    """Compare the filings, or those of one kind of report, or one. The latest is first.

    Without `most_rows`, every row is compared, and the outcome is kept for later pages.
    """
    journal = home.journal.up_to(position_of(connection))
    filings = records.all_filings(journal)
    successors = _successors(filings)
    remembered = _remembered(home) if filings else set()
    rows_left, found = most_rows, []
    for filing in filings:
        if kind not in (None, filing.filed.report) or id_ not in (None, filing.id):
            continue
        if filing.withdrawn:
            found.append(Comparison(filing, "withdrawn"))
        elif filing.id in successors:
            found.append(Comparison(filing, "replaced", replaced_by=successors[filing.id]))
        else:
            comparison, cost = _compare(connection, journal, filing, rows_left)
            rows_left = None if rows_left is None else rows_left - cost
            if comparison.has_unread_rows and _key(filing) in remembered:
                comparison = comparison._replace(state="changed")
            found.append(comparison)
    if most_rows is None and found:
        _remember(home, found)
    return found


def compare_filing(
    home: Home, connection: Connection, id_: str, most_rows: int | None = None
) -> Comparison:
    """Compare one filing. Raises UnknownError."""
    id_ = records.filing_named(home.journal.up_to(position_of(connection)), id_).id
    return compare_filings(home, connection, most_rows=most_rows, id_=id_)[0]


def accept_change(home: Home, id_: str, reason: str, by: str, seen: str | None = None) -> Filing:
    """Record that a filing's change needs no new filing. Any further change shows again.

    `seen` is the `totals_digest` of the comparison that the user was shown.
    """
    reason = read_reason(reason, "Accepting a change")

    def attempt() -> Filing:
        with home.views.current() as connection:
            comparison = compare_filing(home, connection, id_)
            filing = comparison.filing
            if comparison.state == "accepted":
                return filing
            if comparison.state != "changed":
                raise InputError(
                    f"There is no change to accept: {filing.id} is {comparison.state}."
                )
            if seen not in (None, comparison.totals_digest):
                raise InputError("The figures have changed again. Look at them first.")
            journal = home.journal.up_to(position_of(connection))
            figures = figures_of(body_now(connection, journal, filing))
        return records.add_to(home, filing, FilingChangeAccepted(by, now(), reason, figures))

    return retry_if_stale(attempt)


def body_now(connection: Connection, journal: Reader, filing: Filing) -> Body:
    """Return a filed report from later views. It keeps its clock, so only events can change it."""
    return body_of(connection, journal, records.request_of(filing.filed), filing.filed.made_at)


def comparison_json(comparison: Comparison) -> dict[str, Any]:
    filing, filed = comparison.filing, comparison.filing.filed
    last = filing.withdrawn or (filing.accepted if comparison.state == "accepted" else None)
    return {
        "filing": filing.id,
        **request_json(records.request_of(filed)),
        "filed_by": filed.by,
        "filed_at": format_time(filed.at),
        "reference": filed.reference,
        "checkpoint": filed.checkpoint,
        "sha256": filed.sha256,
        "release": filed.release,
        "state": comparison.state,
        "replaced_by": comparison.replaced_by,
        "reason": last.reason if last else None,
        "changes": [
            {**name._asdict(), "filed": text_of(old) or None, "now": text_of(new) or None}
            for name, old, new in comparison.changes
        ],
    }


def _compare(
    connection: Connection, journal: Reader, filing: Filing, most_rows: int | None
) -> tuple[Comparison, int]:
    """Compare a filing that stands. Also return how many rows that counts as."""
    body = body_now(connection, journal, filing)
    totals = totals_of(body)
    known: dict[State, Figures] = {"unchanged": filing.filed.figures}
    if filing.accepted:
        known["accepted"] = filing.accepted.figures
    alike = {
        state: figures
        for state, figures in known.items()
        if not changes_between(totals_in(figures), totals)
    }
    if not alike:
        return Comparison(filing, "changed", totals), 0
    rows = max(figures.rows for figures in alike.values())
    cost = max(rows, _LEAST_COST_ROWS)
    if most_rows is not None and cost > most_rows:
        return Comparison(filing, list(alike)[-1], totals, has_unread_rows=True), 0
    digest = figures_of(body, most_rows=rows + 1).rows_sha256
    states = (state for state, figures in alike.items() if figures.rows_sha256 == digest)
    return Comparison(filing, next(states, "changed"), totals), cost


def _successors(latest_first: Iterable[Filing]) -> dict[str, str]:
    """Return the id of each filing that was replaced, with that of the next of its subject."""
    successors: dict[str, str] = {}
    later: dict[object, str] = {}
    for filing in (each for each in latest_first if not each.withdrawn):
        subject = records.subject_of(filing.filed)
        if subject in later:
            successors[filing.id] = later[subject]
        later[subject] = filing.id
    return successors


def _key(filing: Filing) -> str:
    """Name a filing with its version, so that accepting its change outdates what is remembered."""
    return f"{filing.id}/{filing.version}"


def _remembered(home: Home) -> set[str]:
    return set(json.loads(home.private.setting(_CHANGED_FILINGS) or "[]"))


def _remember(home: Home, comparisons: Sequence[Comparison]) -> None:
    compared = {each.filing.id for each in comparisons}
    before = _remembered(home)
    after = {key for key in before if key.partition("/")[0] not in compared}
    after |= {_key(each.filing) for each in comparisons if each.state == "changed"}
    with suppress(CutcardError):  # An auditor's copy has no private store, and may be read-only.
        if after != before and home.private.exists():
            home.private.keep_setting(_CHANGED_FILINGS, json.dumps(sorted(after)))
