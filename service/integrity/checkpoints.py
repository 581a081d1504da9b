"""Remember when a checkpoint was last handed out. Only one that has left protects the journal."""

from contextlib import suppress
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct

from domain.errors import CutcardError
from proofs.checkpoints import Checkpoint, read_checkpoint
from service.core.home import Home, now

_LAST_CHECKPOINT = "last-checkpoint"
_NOTED_AT_MOST_EVERY = timedelta(seconds=10)  # Or a client that polls would sync the disk too.


class HandedOut(Struct):
    at: datetime
    events: int


def last_checkpoint(home: Home) -> HandedOut | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(home.private.setting(_LAST_CHECKPOINT) or "", type=HandedOut)
    return None


def note_checkpoint(home: Home, signed: str) -> None:
    """Not as an event, which would outdate the checkpoint. Failing to note it stops nothing."""
    this = HandedOut(now(), Checkpoint.parse(read_checkpoint(signed).text).size)
    with suppress(CutcardError, OSError):
        if not home.private.exists():  # An auditor's copy is left as it is.
            return
        last = last_checkpoint(home)
        if not last or last.events != this.events or abs(this.at - last.at) > _NOTED_AT_MOST_EVERY:
            home.private.keep_setting(_LAST_CHECKPOINT, msgspec.json.encode(this).decode())
