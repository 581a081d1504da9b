"""Name this release, for what has to say which code derived it."""

from functools import cache
from importlib.metadata import version


@cache
def this_release() -> str:
    return version("cutcard")
