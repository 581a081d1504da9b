"""What the checker's script takes from Python as data, so that it is declared only once."""

from typing import Any

import msgspec
from msgspec import inspect

from domain import events
from domain.cards import RANK_NAMES, SUIT_NAMES, SUIT_SIGNS
from domain.side_bets import all_kinds
from domain.stored import TOPICS
from replay.evidence.abridging import STAND_INS, UNPROVED, WITHHELD
from replay.evidence.proof_files import STATEMENT_ON_A_COPY, Evidence
from service.integrity.checker.rule_words import rule_words
from service.integrity.trusted_inputs import MAX_PROOF_FILE_BYTES


def declared_for_the_script() -> dict[str, Any]:
    """Return the script's `DECLARED`."""
    return {
        "maxFileBytes": MAX_PROOF_FILE_BYTES,
        "evidence": _form_of(inspect.type_info(Evidence)),
        "topics": {
            topic: _form_of(inspect.type_info(kind))
            for kind, topic in TOPICS.items()
            if kind.__module__ == events.__name__  # Casework and feeds are in no evidence.
        },
        "standIns": {TOPICS[kind]: msgspec.to_builtins(its) for kind, its in STAND_INS.items()},
        "unproved": UNPROVED,
        "statementOnACopy": STATEMENT_ON_A_COPY,
        "withheld": WITHHELD,
        "ruleWords": rule_words(),
        "sideBets": {
            name: {"looksAt": kind.looks_at, "outcomes": list(kind.outcomes.items())}
            for name, kind in sorted(all_kinds().items())
        },
        "ranks": RANK_NAMES,
        "suits": {suit: [name, SUIT_SIGNS[suit]] for suit, name in SUIT_NAMES.items()},
    }


def _form_of(kind: inspect.Type) -> list[Any]:
    """Describe a type for `conform` in reading.js: a name, and then what that name takes."""
    match kind:
        case inspect.StructType():
            return ["object", {field.encode_name: _field(field) for field in kind.fields}]
        case inspect.IntType():
            return ["integer", *(None if end is None else str(end) for end in (kind.ge, kind.le))]
        case inspect.StrType(pattern=str(pattern)):
            return ["text", pattern.replace(r"\A", "^").replace(r"\Z", "$")]
        case inspect.LiteralType():
            return ["choice", *kind.values]
        case inspect.UnionType():
            return ["either", *map(_form_of, kind.types)]
        case inspect.ListType() | inspect.VarTupleType():
            return ["list", _form_of(kind.item_type)]
        case inspect.TupleType():
            return ["row", *map(_form_of, kind.item_types)]
        case inspect.DictType():
            return ["table", _form_of(kind.value_type)]
    return [_PLAIN_FORMS[type(kind)]]


def _field(field: inspect.Field) -> list[Any]:
    """Return a field's form, and then its default if it has one."""
    if field.required:
        return [_form_of(field.type)]
    has_a_factory = field.default is msgspec.NODEFAULT
    return [_form_of(field.type), field.default_factory() if has_a_factory else field.default]


_PLAIN_FORMS: dict[type[inspect.Type], str] = {
    inspect.StrType: "text",
    inspect.BoolType: "flag",
    inspect.NoneType: "nothing",
    inspect.DateTimeType: "time",
    inspect.DecimalType: "decimal",
}
