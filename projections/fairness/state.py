"""What the views store of a monitor, beside the referee's own state."""

from msgspec import Struct


class Moment(Struct, array_like=True):
    """A round, and when it was played."""

    round: str
    at_us: int
    is_timed: bool  # If not, `at_us` is when it was recorded.


class Block(Struct):
    """The rounds since the monitor last looked at its tests."""

    positions: list[int] = []
    first: Moment | None = None
