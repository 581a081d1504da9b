"""Read a player's tags from the column `tags`, and from a mapping's columns and constants."""

from collections.abc import Callable, Sequence

from importers.sheets.columns import TAG_PREFIX
from importers.sheets.data_row import DataRow


def tags_in(
    rows: Sequence[DataRow], mapped: Sequence[str], warn: Callable[[str], None]
) -> dict[str, str]:
    """Return the tags on one player's rows, as round history has them. `mapped` ones win."""
    tags: dict[str, str] = {}
    for row in rows:
        of_row = _pairs_in(row.text("tags"), warn) if "tags" in row.fields else {}
        for column in mapped:
            if column in row.fields:
                of_row[column.removeprefix(TAG_PREFIX)] = row.text(column)
        for name, value in of_row.items():
            if tags.setdefault(name, value) != value:
                warn("one player's rows in a round have different tags, and the first stay")
    return tags


def _pairs_in(text: str, warn: Callable[[str], None]) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in text.split(";") if pair.strip()]
    if not all(equals for _, equals, _ in pairs):
        warn("text under `tags` is ignored where it is not NAME=VALUE, such as licence=MT")
    return {name.strip().lower(): value.strip() for name, equals, value in pairs if equals}
