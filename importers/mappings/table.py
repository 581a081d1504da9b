"""The marshmallow field for a table in a mapping file, and the check of its keys for tags."""

from collections.abc import Callable
from typing import Any

from marshmallow import ValidationError, fields

from domain.tags import read_tag_name
from importers.parsing.fields import error_at
from importers.sheets.columns import TAG_PREFIX


def tag_keys_in(table: dict[str, Any]) -> list[str]:
    """Return a table's keys that name a tag, such as `tag_brand`. Raises ValidationError."""
    keys = [key for key in table if key.startswith(TAG_PREFIX)]
    for key in keys:
        try:
            name = read_tag_name(key.removeprefix(TAG_PREFIX))
        except ValueError as error:
            raise error_at(key, f"is not valid: {error}") from None
        if key != TAG_PREFIX + name:
            raise error_at(key, f"has to be written {TAG_PREFIX}{name}")
    return keys


class Table(fields.Dict):
    """A table whose values are all read by one field. It is empty if it is left out.

    `check_keys` runs before the values are read, and raises ValidationError.
    """

    def __init__(
        self,
        values: fields.Field[Any],
        must_be: str,
        check_keys: Callable[[dict[str, Any]], None] | None = None,
    ) -> None:
        super().__init__(values=values, load_default=dict)
        self.error_messages["invalid"] = f"must be {must_be}"
        self._check_keys = check_keys

    def _deserialize(self, value: Any, attr: Any, data: Any, **kwargs: Any) -> Any:
        if self._check_keys and isinstance(value, dict):
            self._check_keys(value)
        try:
            return super()._deserialize(value, attr, data, **kwargs)  # type: ignore[no-untyped-call]
        except ValidationError as error:
            if not isinstance(error.messages, dict):
                raise
            # The library would name the place as `columns.round.value`, which no file has.
            by_key = {key: messages["value"] for key, messages in error.messages.items()}
            raise ValidationError(by_key) from None
