"""Find the earlier rejections that a file mends (docs/feeds.md)."""

import hashlib
from collections import defaultdict

from domain.feeds.events import FileReceived
from domain.streams import DEFAULT_SOURCE, is_token_actor
from importers.files.spool import STANDARD_INPUT, name_of
from importers.reading import ReadRound, ReadTotals, ReadTransaction, Rejection, Rows
from importers.rejects import saved_reason
from projections.db.columns import AnyRow
from projections.feeds import rejections
from projections.feeds.rejections import id_key
from projections.imports.queries import was_name_used_before
from projections.runner.views import Views

_KEYS_PER_LOOKUP = 1000

RejectionKey = tuple[int, int]  # The position of its event, and its number there.
_Item = ReadRound | ReadTransaction | ReadTotals


def reason_key(reason: str) -> str:
    """Return the key of a row with no id: a digest of its reason, which may quote the file."""
    return hashlib.sha256(" ".join(reason.split()).encode(errors="replace")).hexdigest()[:24]


class Mending:
    """Looks up one file's items among the open rejections. With none open, that costs nothing."""

    def __init__(self, views: Views, is_any_open: bool) -> None:
        self.has_saved_rejects = False  # Whether the file is one that `--rejects` wrote.
        self._views = views
        self._is_any_open = is_any_open
        self._is_first_item = True
        # The items that wait to be looked up, by `id_key`. Each has its source and, if it is
        # only a part of a round, its players.
        self._ids: dict[str, list[tuple[str, set[str] | None]]] = defaultdict(list)
        self._reasons: set[str] = set()  # Likewise, by `reason_key`.
        self._mended: set[RejectionKey] = set()

    def observe(self, item: _Item, source: str) -> None:
        """Take note of an item that could be read, which may mend a rejection."""
        self._observe_reason(item.as_sent)
        if not self._is_any_open:
            return
        if isinstance(item, ReadRound):
            record = item.record
            players = {box.player for box in record.bettors} if record.is_partial else None
            self._ids[id_key("round", record.round)].append((source, players))
        elif isinstance(item, ReadTransaction):
            self._ids[id_key("transaction", item.transaction.id)].append((source, None))
        self._look_up_if_many()

    def observe_rejection(self, rejection: Rejection, given_source: str | None) -> None:
        """Take note of a rejected item. If it was rejected before, this takes the place of that."""
        self._observe_reason(rejection.as_sent)
        if self._is_any_open and (identity := rejection.identity):
            source = given_source or identity.source or DEFAULT_SOURCE
            players = {identity.player} if identity.player else None
            self._ids[id_key(identity.kind, identity.id)].append((source, players))
        self._look_up_if_many()

    def mended_by(self, file: FileReceived) -> set[RejectionKey]:
        """Return the open rejections that the items mend, or that the file does by its name."""
        if not self._is_any_open:
            return set()
        self._look_up()
        has_no_name = file.file == name_of(STANDARD_INPUT) or is_token_actor(file.by or "")
        if has_no_name or file.items == file.rejected:
            return self._mended
        return self._mended | self._mended_by_name(file)

    def of_same_content(self, sha256: str) -> set[RejectionKey]:
        """Return the open rejections from earlier readings of a file, which a new one replaces."""
        if not self._is_any_open:
            return set()
        with self._views.connect() as connection:
            rows = rejections.open_of_content(connection, sha256)
        return set(map(_key, rows))

    def _mended_by_name(self, file: FileReceived) -> set[RejectionKey]:
        """Return the open rejections with no id, of earlier files that this one is a resend of."""
        with self._views.connect() as connection:
            named = rejections.open_without_an_id(connection, file.file)
            rows = [row for row in named if _is_of(row, file.source) and row.items <= file.items]
            # A supplier that gives every day's file the same name is not sending the old one again.
            resent = {
                position
                for position, import_id in {(row.position, row.import_id) for row in rows}
                if not was_name_used_before(connection, file.file, position, import_id)
            }
        return {_key(row) for row in rows if row.position in resent}

    def _observe_reason(self, as_sent: str | Rows) -> None:
        """Keep the item's `rejected_because`. The first item shows whether the file has any."""
        if self._is_first_item or self.has_saved_rejects:
            self._is_first_item = False
            if reason := saved_reason(as_sent):
                self.has_saved_rejects = True
                if self._is_any_open:
                    self._reasons.add(reason_key(reason))

    def _look_up_if_many(self) -> None:
        if len(self._ids) + len(self._reasons) >= _KEYS_PER_LOOKUP:
            self._look_up()

    def _look_up(self) -> None:
        """Find the rejections that the waiting items mend."""
        with self._views.connect() as connection:
            for row in rejections.open_with_keys(connection, {*self._ids, *self._reasons}):
                if row.key in self._reasons:
                    self._reasons.remove(row.key)  # Another file's row may have the same reason.
                    self._mended.add(_key(row))
                elif any(
                    _is_of(row, source) and (players is None or row.player in players)
                    for source, players in self._ids.get(row.key, ())
                ):
                    self._mended.add(_key(row))
        self._ids.clear()
        self._reasons.clear()


def of_same_unreadable(views: Views, file: FileReceived) -> set[RejectionKey]:
    """Return the open rejections from earlier tries at a file that cannot be read.

    Its name and source must match as well as its content, since all empty files are alike.
    """
    with views.connect() as connection:
        rows = rejections.open_without_an_id(connection, file.file)
    return {
        _key(row)
        for row in rows
        if row.unreadable and row.sha256 == file.sha256 and _is_of(row, file.source)
    }


def _is_of(row: AnyRow, source: str) -> bool:
    """Whether a rejection may be of this source. One that named none has the default."""
    return row.source in (source, DEFAULT_SOURCE)


def _key(row: AnyRow) -> RejectionKey:
    return row.position, row.number
