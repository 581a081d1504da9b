"""The callback through which a long task reports its progress."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # How much is done, out of how much.
