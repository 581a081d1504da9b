"""Load a JSON object by marshmallow fields, with a fast path for one that has nothing wrong."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError

from importers.parsing.fields import Value, nearest, quoted

Data = dict[str, Any]  # A JSON object. One that `FastSchema` loaded has a key for every field.

# Under this key, a loaded object has the unknown keys that it came with, if any, and their values.
UNKNOWN_KEYS = "unknown keys"


class FastSchema:
    """The fields of one kind of object. Each is required, or else None when it is left out.

    Reading round history through `Schema.load` takes three times as long, so the fields are first
    run without it. If one fails, `Schema.load` reads the object again and words the errors, so
    `warn` may be called twice with one message.
    """

    def __init__(
        self,
        what: str,
        fields: Mapping[str, Value],
        warn: Callable[[str], None] | None = None,
        read_elsewhere: Sequence[str] = (),
    ) -> None:
        """`what` names the object in messages. The caller reads the keys in `read_elsewhere`.

        Without `warn`, unknown keys are expected, as they are in a supplier's own format.
        """
        for name, field in fields.items():
            if field.validators or not (field.required or field.load_default is None):
                raise TypeError(f"Only Schema.load would apply the default or validator of {name}")
        self._what = what
        self._warn = warn
        self._fields = fields
        self._readers = [(name, field.read, field.required) for name, field in fields.items()]
        self._blank: Data = dict.fromkeys(fields)
        self._keys = (*fields, *read_elsewhere)
        self._is_all_known = frozenset(self._keys).issuperset

    def load(self, value: object) -> Data:
        """Return the value of every field, and warn of unknown keys. Raises ValidationError."""
        if not isinstance(value, dict):
            raise ValidationError(f"{self._what} must be a JSON object, not {quoted(value)}")
        unknown = None
        if self._warn and not self._is_all_known(value):
            unknown = {key: given for key, given in value.items() if key not in self._keys}
            for key in unknown:
                hint = nearest(key, self._keys)
                self._warn(f"unknown key {quoted(key)} in {self._what} is ignored{hint}")
        loaded: Data = self._load_directly(value) or self._schema.load(value)
        if unknown:
            loaded[UNKNOWN_KEYS] = unknown
        return loaded

    @cached_property
    def _schema(self) -> Schema:
        return Schema.from_dict(dict(self._fields))(unknown=EXCLUDE)

    def _load_directly(self, value: Data) -> Data | None:
        """Return what `Schema.load` would, or None if anything is wrong."""
        loaded = self._blank.copy()
        try:
            for name, read, is_required in self._readers:
                if name in value and (given := value[name]) is not None and given != "":
                    loaded[name] = read(given)
                elif is_required:
                    return None
        except (ValidationError, ValueError):
            return None
        return loaded
