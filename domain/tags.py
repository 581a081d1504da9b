"""Tags: the few NAME=VALUE pairs, such as a licence and a brand, that reports are cut by."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from types import MappingProxyType

# Values by name. Where tags filter, an empty value asks for the rounds that lack the tag.
Tags = Mapping[str, str]

NO_TAGS: Tags = MappingProxyType({})
# All of a player's tags are a key of the running totals, and must fit PostgreSQL's indexes.
MAX_TAGS = 8
MAX_NAME_LENGTH = 24
MAX_VALUE_BYTES = 64
SEPARATOR = "; "

_NAME = re.compile(f"[a-z][a-z0-9_-]{{0,{MAX_NAME_LENGTH - 1}}}")


def read_tag_name(text: str) -> str:
    """Return a tag's name, in lower case. Raises ValueError."""
    name = text.strip().lower()
    if not _NAME.fullmatch(name):
        raise ValueError(
            f"{text!r:.50} cannot name a tag: use up to {MAX_NAME_LENGTH} of a-z, 0-9, _ and -, "
            "and start with a letter"
        )
    return name


def read_tag(name: str, value: str) -> tuple[str, str]:
    """Return a tag's name and its trimmed value, which may be empty. Raises ValueError."""
    name, value = read_tag_name(name), unicodedata.normalize("NFC", value.strip())
    if "=" in value:  # As in "licence=MT, brand=Ace", which would be sealed as one licence.
        raise ValueError(f"the value of the tag {name} has an =, and only ; separates tags")
    if ";" in value or not value.isprintable():
        raise ValueError(f"the value of the tag {name} must be plain text with no semicolon")
    if len(value.encode()) > MAX_VALUE_BYTES:
        raise ValueError(f"the value of the tag {name} is over {MAX_VALUE_BYTES} bytes long")
    return name, value


def read_tags(texts: Iterable[str]) -> dict[str, str]:
    """Read what a user typed: NAME=VALUE, or several with semicolons between. Raises ValueError."""
    tags: dict[str, str] = {}
    for pair in (pair for text in texts for pair in text.split(";") if pair.strip()):
        name, equals, value = pair.partition("=")
        if not equals:
            raise ValueError(f"{pair.strip()!r:.50} is not NAME=VALUE, such as licence=MT")
        name, value = read_tag(name, value)
        if tags.setdefault(name, value) != value:
            raise ValueError(f"the tag {name} is given twice, and it can have only one value")
    if len(tags) > MAX_TAGS:
        raise ValueError(f"there are {len(tags)} tags, and the limit is {MAX_TAGS}")
    return dict(sorted(tags.items()))


def tag_text(tags: Tags) -> str:
    """Return the one way to write these tags, such as `brand=Ace; licence=MT`."""
    return SEPARATOR.join(f"{name}={tags[name]}" for name in sorted(tags))


def filter_in_words(wanted: Tags) -> str:
    """Describe a filter, such as "licence=MT, and no tag brand"."""
    pairs = sorted(wanted.items(), key=lambda pair: (not pair[1], pair))
    return ", and ".join(f"{name}={value}" if value else f"no tag {name}" for name, value in pairs)


def tags_from(text: str) -> dict[str, str]:
    """Return the tags that `tag_text` wrote."""
    return dict(_pairs_in(text))


@lru_cache(maxsize=1024)
def _pairs_in(text: str) -> tuple[tuple[str, str], ...]:
    pairs = (pair.partition("=") for pair in text.split(SEPARATOR) if pair)
    return tuple((name, value) for name, _, value in pairs)
