"""Read and validate a mapping's TOML file (docs/sheets.md)."""

from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

from marshmallow import Schema, ValidationError

from domain.tags import read_tag
from importers.files.toml_files import error_in_file, parse_toml, read_toml_bytes, require_known
from importers.mappings.mapping import Mapping, ValueTranslation, caseless
from importers.mappings.nested_layout import ALL_FIELDS, NESTED_SETTINGS, nested_layout
from importers.mappings.table import Table, tag_keys_in
from importers.parsing.fields import (
    Choice,
    CurrencyDigits,
    Flag,
    Part,
    error_at,
    quoted,
    read_currency,
    read_text,
)
from importers.sheets.columns import BET_AND_WIN, ROUNDS, STATEMENT, TAG_PREFIX, TOTALS

_COLUMNS = tuple(
    dict.fromkeys((*ROUNDS.columns, *STATEMENT.columns, "win", *ALL_FIELDS, *TOTALS.columns))
)
_LISTS_OF_WORDS = ("cards", "dealer", "actions")


def load_mapping(path: Path) -> Mapping:
    """Read a mapping file. Raises CutcardError, with all that is wrong with it."""
    return parse_mapping(read_toml_bytes(path), path)


def parse_mapping(content: bytes, path: Path) -> Mapping:
    """Read a mapping from the bytes of its file. Raises CutcardError."""
    try:
        return _build_mapping(path.name, parse_toml(content, str(path)))
    except ValidationError as error:
        raise error_in_file(path, error) from None


def _build_mapping(file_name: str, written: dict[str, Any]) -> Mapping:
    require_known(written, _SCHEMA.fields, "part of a mapping")
    if not written:
        raise ValidationError("the mapping is empty")
    settings = _SCHEMA.load(written)
    columns, constants, values = settings["columns"], settings["constants"], settings["values"]
    if both := [name for name in constants if columns.get(name)]:
        raise ValidationError(f"{both[0]} is given both as a column and as a constant")
    _require_one_kind_of_sheet(columns, {*constants, *values})
    nested = nested_layout(settings)
    if nested and (columns or settings["skip"] or settings["signed"]):
        raise ValidationError("columns, skip and signed are for sheets, and [round] is not")
    tags = tag_keys_in(constants)
    for name in tags:
        try:
            read_tag(name.removeprefix(TAG_PREFIX), str(constants[name]))
        except ValueError as error:
            raise error_at(f"constants.{name}", f"is not valid: {error}") from None
    if "cards" in values:
        values.setdefault("dealer", values["cards"])
    return Mapping(
        name=file_name,
        columns=columns,
        # In our own order, which is how an import's record lists them.
        constants={name: constants[name] for name in (*_COLUMNS, *tags) if name in constants},
        values={
            name: ValueTranslation(words, by_word=name in _LISTS_OF_WORDS)
            for name, words in values.items()
        },
        minor_units=settings["minor_units"],
        net_payout=settings["payout"] == "net",
        signed=settings["signed"],
        skip=settings["skip"],
        round_amounts=settings["round_amounts"],
        currencies=settings["currencies"],
        nested=nested,
    )


def _require_one_kind_of_sheet(columns: dict[str, list[str]], other_names: set[str]) -> None:
    """Refuse `win` beside columns of another kind of sheet, which would go unread."""
    names = {name for name, headings in columns.items() if headings} | other_names
    if "win" not in names and "win" not in columns:
        return
    if not columns.get("win"):
        raise ValidationError("columns.win must name the statement's column of wins")
    if foreign := sorted(names - set(BET_AND_WIN.columns)):
        raise ValidationError(
            f"win is for {BET_AND_WIN.name}, which has no {foreign[0]}. "
            "In round history, what a hand won is `paid`"
        )


def _one_or_more(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _read_headings(value: Any) -> list[str]:
    """Read the supplier's headings for a column. `false` says that the sheet does not have it."""
    return [] if value is False else list(map(read_text, _one_or_more(value)))


def _read_constant(value: Any) -> str | Decimal:
    if isinstance(value, bool):
        return quoted(value)
    return value if isinstance(value, Decimal) and value.is_finite() else read_text(value, 5000)


def _read_translation(value: Any) -> str:
    return "" if value == "" else str(_read_constant(value))


def _read_values_to_skip(values: Any) -> set[str]:
    return {caseless(str(_read_constant(value))) for value in _one_or_more(values)}


def _read_currencies(table: Any) -> dict[str, int]:
    return dict(read_currency(code, digits) for code, digits in _DIGITS.deserialize(table).items())


def _require_distinct_keys(table: dict[str, Any]) -> None:
    if len(set(map(caseless, table))) < len(table):
        raise ValidationError("has two values that differ only in case, which is not told apart")


def _require_our_columns(table: dict[str, Any]) -> None:
    known = *_COLUMNS, *tag_keys_in(table)
    require_known(table, known, "one of Cutcard's columns, which go on the left")


_table_by_column = partial(
    Table,
    must_be="a table, with Cutcard's column names on the left",
    check_keys=_require_our_columns,
)
_DIGITS = Table(CurrencyDigits(), "a table of codes and their digits, such as DOGE = 8")
_TRANSLATIONS = Table(
    Part(_read_translation),
    'a table of their values and ours, such as H = "hit"',
    check_keys=_require_distinct_keys,
)
_SCHEMA = Schema.from_dict(
    {
        "minor_units": Flag(load_default=False),
        "payout": Choice(("with-stake", "net"), load_default="with-stake"),
        "signed": Flag(load_default=False),
        "round_amounts": Flag(load_default=False),
        "currencies": Part(_read_currencies, load_default=dict),
        **NESTED_SETTINGS,
        "skip": Table(
            Part(_read_values_to_skip), 'a table of their columns, such as Status = ["failed"]'
        ),
        "columns": _table_by_column(Part(_read_headings)),
        "constants": _table_by_column(Part(_read_constant)),
        "values": _table_by_column(_TRANSLATIONS),
    }
)()
