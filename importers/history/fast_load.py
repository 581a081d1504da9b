"""Load a JSON object by a marshmallow schema, at little cost if nothing is wrong with it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

from marshmallow import EXCLUDE, Schema, ValidationError

from importers.parsing.fields import Value, nearest, quoted

Data = dict[str, Any]

UNKNOWN = "unknown keys"  # Where a loaded object keeps those that were warned of, if it has any.


class Shape:
    """The fields of one kind of object. Each is required, or else None when it is left out.

    `Schema.load` costs several times what its fields do, so they are first run without it.
    It decides about any object that they stumble on, and words the errors. Such an object is
    read twice, so `warn` may hear the same thing again.
    """

    def __init__(
        self,
        what: str,
        fields: Mapping[str, Value],
        warn: Callable[[str], None] | None = None,
        also: Sequence[str] = (),
    ) -> None:
        """The keys in `also` are known, and read by someone else.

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
        self._keys = (*fields, *also)
        self._is_all_known = frozenset(self._keys).issuperset

    def load(self, value: object) -> Data:
        """Raises ValidationError."""
        if not isinstance(value, dict):
            raise ValidationError(f"{self._what} must be a JSON object, not {quoted(value)}")
        unknown = None
        if self._warn and not self._is_all_known(value):
            unknown = {key: given for key, given in value.items() if key not in self._keys}
            for key in unknown:
                hint = nearest(key, self._keys)
                self._warn(f"unknown key {quoted(key)} in {self._what} is ignored{hint}")
        loaded: Data = self._if_sound(value) or self._schema.load(value)
        if unknown:
            loaded[UNKNOWN] = unknown
        return loaded

    @cached_property
    def _schema(self) -> Schema:
        return Schema.from_dict(dict(self._fields))(unknown=EXCLUDE)

    def _if_sound(self, value: Data) -> Data | None:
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
