"""Mark a report as filed, and read the filings back."""

from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import get_args

from domain import stored
from domain.errors import CutcardError, InputError, UnknownError
from domain.events import Event
from domain.filings import Filing, FilingWithdrawn, ReportFiled, mutate_filing
from domain.streams import FILING_PREFIX, Entry, filing_stream
from domain.times import to_microseconds
from importers.parsing.times import read_zone
from journal.reader import Reader
from journal.seal import Seal
from proofs.checkpoints import Checkpoint, read_checkpoint
from service.core.free_text import read_id
from service.core.home import Home, now
from service.core.periods import MACHINE_ZONE, Days, zone_name
from service.core.reasons import read_reason, read_reference
from service.core.release import this_release
from service.core.retry import retry_if_stale
from service.core.settings import operator_in
from service.filings.figures import figures_of
from service.integrity.trusted_inputs import TrustedCheckpoint
from service.reports.definition import ReportRequest
from service.reports.formats import TextFormat, chunks_of
from service.reports.generate import Snapshot, build_report
from service.reports.kinds import KINDS

MAX_FILINGS = 10_000
MAX_TOTALS = 10_000  # In one filing.


def all_filings(journal: Reader) -> list[Filing]:
    """Return every filing, the latest first."""
    streams = list(journal.streams_under(FILING_PREFIX))
    return _read(journal, streams)[::-1]


def filing_named(journal: Reader, id_: str) -> Filing:
    """Return the filing that has this id. Raises UnknownError."""
    id_ = id_.strip().upper()
    if found := id_.isascii() and id_.isprintable() and _read(journal, [filing_stream(id_)]):
        return found[0]
    raise UnknownError(f"Unknown filing {id_!r:.40}. `cutcard filings` lists them.")


def request_of(filed: ReportFiled) -> ReportRequest:
    """Return which report was filed."""
    if filed.report not in KINDS:
        raise CutcardError(f"This release has no report {filed.report!r:.40}. Upgrade Cutcard.")
    days = Days(filed.first, filed.last, read_zone(filed.timezone))
    return ReportRequest(filed.report, days, filed.book, filed.tags)


def checkpoint_of(filed: ReportFiled) -> Checkpoint:
    return Checkpoint.parse(read_checkpoint(filed.checkpoint).text)


def signed_checkpoint_of(filing: Filing) -> TrustedCheckpoint:
    """Return the checkpoint for `home_at`. It has no file, so an error names the filing."""
    return TrustedCheckpoint(
        Path(f"of filing {filing.id}"), read_checkpoint(filing.filed.checkpoint)
    )


def filing_at(journal: Reader, request: ReportRequest, seal: Seal) -> Filing | None:
    """Return the latest filing of this report at this checkpoint, if there is one."""
    at_it = (each for each in all_filings(journal) if each.filed.checkpoint == seal.signed)
    return next((each for each in at_it if request_of(each.filed) == request), None)


def subject_in_words(filed: ReportFiled) -> str:
    request = request_of(filed)
    filters = [f"{name}={value}" for name, value in filed.tags.items()]
    filters += ["play money"] if filed.book == "play" else []
    zone = "" if filed.timezone == "UTC" else f" ({filed.timezone})"
    days = filed.first if filed.first == filed.last else f"{filed.first} to {filed.last}"
    return ", ".join([KINDS[request.kind].title, f"{days}{zone}", *filters])


def doubts_about(journal: Reader, request: ReportRequest) -> Iterator[str]:
    """Yield what someone who files this report should know."""
    if to_microseconds(now()) < request.days.period[1]:
        yield "The period is not over, so its figures may still change."
    if not operator_in(journal):
        yield "The report names no operator. `cutcard settings operator NAME` sets the name."


def as_filed(
    snapshot: Snapshot, request: ReportRequest, by: str, reference: str = ""
) -> ReportFiled:
    """Return the event that would mark this report as filed. It reads all of the rows."""
    made_at, days = snapshot.last_event_at, request.days
    digests = {}
    for file_format in get_args(TextFormat):
        digest = sha256()
        for chunk in chunks_of(build_report(snapshot, request, made_at), file_format):
            digest.update(chunk)
        digests[file_format] = digest.hexdigest()
    return ReportFiled(
        by,
        now(),
        report=request.kind,
        first=days.first,
        last=days.last,
        timezone=zone_name(days.zone),
        book=request.book,
        tags=dict(sorted(request.tags.items())),
        checkpoint=snapshot.seal.signed,
        made_at=made_at,
        sha256=digests,
        figures=figures_of(build_report(snapshot, request, made_at).body),
        release=this_release(),
        reference=read_reference(reference) or None,
    )


def mark_filed(home: Home, id_: str, filed: ReportFiled) -> Filing:
    """Record a filing, and return it. If it repeats the one that stands, return that one."""
    stream = filing_stream(read_id(id_, "F"))
    if filed.timezone == MACHINE_ZONE:
        raise InputError("Name the zone of a filing, such as Europe/Malta, so that it cannot move.")
    if len(filed.figures.totals) > MAX_TOTALS:
        raise InputError(f"A filing can have at most {MAX_TOTALS:,} totals. Cut it by a tag.")

    def attempt() -> Filing:
        filings = all_filings(home.journal)
        same = [each for each in filings if subject_of(each.filed) == subject_of(filed)]
        if sent_before := next((each for each in same if each.id == id_), None):
            return sent_before
        if any(each.id == id_ for each in filings):
            raise InputError("This form was sent before, for another report. Load the page again.")
        standing = next((each for each in same if not each.withdrawn), None)
        if standing and _is_repeat(standing.filed, filed):
            return standing
        if len(filings) >= MAX_FILINGS:
            raise InputError(f"A home can have at most {MAX_FILINGS:,} filings.")
        home.journal.save(entry := Entry(stream, 1, filed))
        return mutate_filing(entry, None)

    return retry_if_stale(attempt)


def withdraw(home: Home, id_: str, reason: str, by: str) -> Filing:
    """Record that a report was marked as filed by mistake. The filing stays on record."""
    reason = read_reason(reason, "Withdrawing a filing")

    def attempt() -> Filing:
        filing = filing_named(home.journal, id_)
        return (
            filing if filing.withdrawn else add_to(home, filing, FilingWithdrawn(by, now(), reason))
        )

    return retry_if_stale(attempt)


def add_to(home: Home, filing: Filing, event: Event) -> Filing:
    """Record a later event of a filing. Raises StaleWriteError if another came first."""
    home.journal.save(entry := Entry(filing_stream(filing.id), filing.version + 1, event))
    return mutate_filing(entry, filing)


def subject_of(filed: ReportFiled) -> tuple[object, ...]:
    """Return what was filed. A later filing of the same subject replaces an earlier one."""
    tags = tuple(filed.tags.items())
    return filed.report, filed.first, filed.last, filed.timezone, filed.book, tags


def _is_repeat(old: ReportFiled, new: ReportFiled) -> bool:
    return (old.sha256, old.reference) == (new.sha256, new.reference)


def _read(journal: Reader, streams: list[str]) -> list[Filing]:
    """Return the filings in these streams, in the order in which they were made."""
    found: dict[str, Filing] = {}
    for _, stream, number, topic, body in sorted(journal.rows_of(streams)):
        entry = Entry(stream, number, stored.decode(stream, number, topic, body))
        found[stream] = mutate_filing(entry, found.get(stream))
    return list(found.values())
