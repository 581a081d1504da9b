"""Put all that a home holds on one player into a zip, with nothing of any other player's."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo
from typing import NamedTuple
from zipfile import ZipFile

from msgspec import structs
from sqlalchemy import Connection

from domain.errors import UnknownError
from domain.streams import ADJUSTMENT_PREFIX
from projections.activity import queries as activity_queries
from projections.adjustments.queries import lines_of
from projections.db.rollups import ALL_TIME
from projections.findings.queries import TrackedFinding, all_of_player
from projections.ledger.accounts import Movements, accounts_of, movements
from projections.queries.player_statement import whole_statement
from projections.runner.views import position_of
from replay.verdict import KINDS
from service.auth.sso_users import identities
from service.auth.users import users
from service.core.home import Home, scratch_folder
from service.core.periods import clock
from service.disclosure import sheets
from service.disclosure.searching import Search
from service.reports import downloads

# What staff can do to a player or a user, with the name as its subject.
_DONE_TO_THEM = (
    *("user-added", "user-disabled", "user-enabled", "role-changed", "password-set"),
    *("link-issued", "texts-erased"),
)


class Listed(NamedTuple):
    """A file, for the index. One with no rows is not in the zip."""

    file: sheets.File
    rows: int


def add_player_data(home: Home, player: str, zone: tzinfo, archive: ZipFile) -> list[Listed]:
    """Add the player's files to a zip, and list them. Raises UnknownError if there are none."""
    with scratch_folder() as path:
        with sheets.Folder(path) as folder, home.views.current() as connection:
            stop = position_of(connection)
            statements = _add_statements(folder, connection, player, zone)
            findings = _add_findings(folder, connection, player, zone)
            _add_user(folder, home, connection, player, zone)
            search = Search(home, player, findings, folder, zone)
            search.run(stop)
            _add_adjustments(folder, connection, player, search.cases)
        if not folder.rows:
            raise UnknownError(f"Unknown player {player!r}: nothing is held under that id.")
        listed = [Listed(file, folder.rows[file.name]) for file in (*statements, *sheets.FILES)]
        for file, rows in listed:
            if rows:
                archive.write(path / file.name, file.name)
    return listed


def _add_statements(
    folder: sheets.Folder, connection: Connection, player: str, zone: tzinfo
) -> list[sheets.File]:
    files, moved = [], movements(connection, [player], ALL_TIME)
    for number, account in enumerate(accounts_of(connection, player), 1):
        money = account.currency.in_words + (", play money" if account.book == "play" else "")
        about = f"Your statement in {money}, the latest entry first, with the balance after each."
        files.append(sheets.File(f"statement-{number}.csv", about))
        lines = whole_statement(connection, account, ALL_TIME)
        sums = moved.get(account, Movements())
        folder.add_sheet(files[-1], downloads.statement(account, lines, sums, zone, ALL_TIME))
    return files


def _add_findings(
    folder: sheets.Folder, connection: Connection, player: str, zone: tzinfo
) -> set[str]:
    """Add the findings that concern the player, and return their ids."""
    ids = set()
    for tracked in all_of_player(connection, player):
        ids.add(tracked.finding.id)
        folder.add(sheets.FINDINGS, *downloads.finding_rows([_own_part(tracked, player)], zone))
    return ids


def _own_part(tracked: TrackedFinding, player: str) -> TrackedFinding:
    """Return a finding with the player's share alone, and no message that could tell of others."""
    finding = tracked.finding
    if finding.kind == "conflict" or finding.player != player:
        where = f"On box {finding.box}" if finding.box else "In this record"
        finding = structs.replace(finding, message=f"{where}: {KINDS[finding.kind]}.")
    shares = [share for share in tracked.shares if share.player == player]
    return replace(tracked, finding=finding, shares=shares)


def _add_adjustments(
    folder: sheets.Folder, connection: Connection, player: str, cases: Iterable[str]
) -> None:
    streams = (stream for stream in cases if stream.startswith(ADJUSTMENT_PREFIX))
    ids = (stream.removeprefix(ADJUSTMENT_PREFIX) for stream in streams)
    lines = (line for id_ in ids for line in lines_of(connection, id_) if line.player == player)
    folder.add_sheet(sheets.ADJUSTMENTS, downloads.adjustment_lines(lines))


def _add_user(
    folder: sheets.Folder, home: Home, connection: Connection, player: str, zone: tzinfo
) -> None:
    """Add the dashboard's user who has the player's id as their name, and the audit log of both."""
    user = next((user for user in users(home) if user.name == player), None)
    if user:
        settings = {
            "role": user.role,
            "time zone": user.zone,
            "disabled": "yes" if user.is_disabled else "no",
            "has a password": "yes" if user.has_password else "no",
        }
        if identity := identities(home, [player]).get(player):
            settings |= {"sign-on provider": identity.issuer, "id there": identity.subject}
        folder.add(sheets.ACCOUNT, *(("", "setting", *setting) for setting in settings.items()))

    def activity() -> Iterator[activity_queries.Activity]:
        return activity_queries.concerning(connection, player, _DONE_TO_THEM)

    # What someone did as a member of staff is about other players.
    is_a_player = user is not None and not user.may("viewer")
    was_never_staff = is_a_player and all(entry.action != "role-changed" for entry in activity())
    for entry in activity():
        has_details = was_never_staff or entry.subject == player
        subject, detail = (entry.subject, entry.detail) if has_details else (None, None)
        what = entry.action.replace("-", " ")
        folder.add(sheets.ACCOUNT, (clock(entry.at, zone), what, subject or "", detail or ""))
