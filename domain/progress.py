"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # How much is done, out of how much.
