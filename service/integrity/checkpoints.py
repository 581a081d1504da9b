"""Remember when a checkpoint was last handed out: only one kept elsewhere protects the journal."""

from contextlib import suppress
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from domain.errors import CutcardError
from proofs.checkpoints import Checkpoint, read_checkpoint
from service.core.home import Home, now
from service.core.stores import Stores

_LAST_CHECKPOINT = "last-checkpoint"
_NOTED_AT_MOST_EVERY = timedelta(seconds=10)  # Or a client that polls would sync the disk too.


class IssuedCheckpoint(Struct):
    """When a checkpoint was handed out, and how many events it covers."""

    at: datetime
    events: int


def last_checkpoint(home: Home | Stores) -> IssuedCheckpoint | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(
            home.private.setting(_LAST_CHECKPOINT) or "", type=IssuedCheckpoint
        )
    return None


def note_checkpoint(home: Home | Stores, signed: str) -> None:
    """Note in the private store that this checkpoint was handed out. A failure is ignored.

    An event would not do, since the checkpoint would then no longer cover the whole journal.
    """
    new = IssuedCheckpoint(now(), Checkpoint.parse(read_checkpoint(signed).text).size)
    with suppress(CutcardError, OSError):
        if not home.private.exists():  # An auditor's copy is left as it is.
            return
        last = last_checkpoint(home)
        if not last or last.events != new.events or abs(new.at - last.at) > _NOTED_AT_MOST_EVERY:
            home.private.keep_setting(_LAST_CHECKPOINT, msgspec.json.encode(new).decode())
