"""Work out each player's tags from a round of history and the user's options.

A tag that cannot be read is left out with a warning. It never rejects its round.
"""

from collections.abc import Callable
from decimal import Decimal
from itertools import islice

from domain.tags import MAX_TAGS, Tags, read_tag, tag_text
from importers.history.fast_load import Data


class TagReader:
    """Reads the `tags` of rounds, boxes and bets behind. The user's `given` tags win over those."""

    def __init__(self, given: Tags, warn: Callable[[str], None]) -> None:
        self._given = given
        self._warn = warn

    def by_player(self, loaded_round: Data) -> dict[str, str]:
        """Return the tags as a `RoundRecord` holds them."""
        boxes = loaded_round["boxes"]
        bets = [bet for box in boxes for bet in (box, *(box["behind"] or ())) if bet["player"]]
        bets = bets or boxes
        if not (self._given or loaded_round["tags"] or any(bet["tags"] for bet in bets)):
            return {}
        of_round = self._read(loaded_round["tags"])
        found: dict[str, str] = {}
        for bet in bets:
            text = self._with_given(of_round | self._read(bet["tags"]))
            if found.setdefault(bet["player"] or "", text) != text:
                self._warn("one player's bets in a round have different tags, and the first stay")
        return {player: text for player, text in found.items() if text}

    def _read(self, written: object) -> dict[str, str]:
        if not isinstance(written, dict):
            if written:
                self._warn('`tags` is ignored, since it is not an object such as {"brand": "Ace"}')
            return {}
        tags: dict[str, str] = {}
        for key, given in written.items():
            try:
                name, value = read_tag(key, _text_of(key, given))
            except ValueError as error:
                self._warn(f"a tag is left out, since {error}")
                continue
            if value and tags.setdefault(name, value) != value:
                self._warn(f"the tag {name} is given twice, and its first value stays")
        # A round's tags are copied for each player. One too many is enough for the warning.
        return dict(islice(tags.items(), MAX_TAGS + 1))

    def _with_given(self, own: Tags) -> str:
        tags = dict(self._given)
        for name, value in own.items():
            if tags.setdefault(name, value) != value:
                self._warn(
                    f"the file gives the tag {name} another value than --tag or the saved source, "
                    f"and is overruled: its rounds get {name}={tags[name]}"
                )
        if len(tags) > MAX_TAGS:
            self._warn(f"tags past the limit of {MAX_TAGS} are left out, from {[*tags][MAX_TAGS]}")
            tags = dict(islice(tags.items(), MAX_TAGS))
        return tag_text(tags)


def _text_of(name: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | Decimal | None):
        return "" if value is None else str(value)
    raise ValueError(f"the value of the tag {name!r:.50} is not text")
