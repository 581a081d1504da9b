"""The part of a mapping that says where things are in nested JSON or XML (docs/mappings.md)."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

from marshmallow import Schema, ValidationError

from importers.files.toml_files import require_known
from importers.mappings.paths import Path
from importers.parsing import fields as f
from importers.sheets.columns import SEED_COLUMNS

_OF_A_PLAYER = ("player", "currency", "currency_digits")  # Under [round] they serve every box.

# The fields that each table of a mapping can give. They are named as the columns of a sheet are.
FIELDS = {
    "round": (
        *("round", "time", "table", "source", "shoe", "ruleset", "status", "reason"),
        *("dealer", "dealer_looked", "boxes", *SEED_COLUMNS, *_OF_A_PLAYER),
    ),
    "box": (
        *("box", "bet", "box_staked", "box_paid", "paid_includes_insurance", "hands"),
        *("insured", "insurance_stake", "insurance_paid", "insurance_declined"),
        *("pairs_stake", "pairs_paid", "other_bets", *_OF_A_PLAYER),
    ),
    "hand": ("cards", "actions", "stake", "paid"),
    "other_bet": ("other_name", "other_stake", "other_paid"),
}
ALL_FIELDS = tuple(dict.fromkeys(name for names in FIELDS.values() for name in names))

# One field of each group has to have a path or a constant.
_NEEDED = (
    *(("round",), ("dealer",), ("player",), ("currency",), ("cards",)),
    *(("bet", "box_staked"), ("paid", "box_paid")),
)
_ONLY_TOGETHER = (
    ("shuffle_scheme", "commitment", "client_seed", "nonce"),
    ("other_bets", "other_name", "other_stake", "other_paid"),
    ("pairs_stake", "pairs_paid"),
)


@dataclass(frozen=True)
class NestedLayout:
    rounds: tuple[str, ...]  # The keys that lead to the rounds.
    only: Path | None  # A row for which this is not true is of another game.
    paths: dict[str, dict[str, Path]]  # By table, and then by field.


def nested_layout(settings: dict[str, Any], constants: Collection[str]) -> NestedLayout | None:
    """Return None for the mapping of a sheet. Raises ValidationError."""
    paths = {table: settings[table] for table in FIELDS}
    if not (any(paths.values()) or settings["rounds"] or settings["only"]):
        return None
    mapped = {name for of_table in paths.values() for name in of_table}
    if both := mapped.intersection(constants):
        raise ValidationError(f"{min(both)} is given both as a path and as a constant")
    if unused := [name for name in constants if name not in ALL_FIELDS]:
        raise ValidationError(f"the constant {unused[0]} is only for sheets")
    given = mapped.union(constants)
    if "box_staked" in given and not given.isdisjoint(("bet", "stake")):
        raise ValidationError("box_staked takes the place of bet and stake, so give it or them")
    missing = [" or ".join(names) for names in _NEEDED if given.isdisjoint(names)]
    for names in _ONLY_TOGETHER:
        if not given.isdisjoint(names):
            missing += [name for name in names if name not in given]
    if "insurance_paid" in given and given.isdisjoint(("insurance_stake", "insured")):
        missing.append("insurance_stake or insured")
    if missing:
        raise ValidationError(f"it needs a path or a constant for {'; '.join(missing)}")
    return NestedLayout(settings["rounds"], settings["only"], paths)


def _read_rounds(value: Any) -> tuple[str, ...]:
    keys = value if isinstance(value, list) else f.read_text(value, 1000).split(".")
    if any(sign in str(key) for key in keys for sign in "[]*|"):
        raise ValidationError('must be plain keys with dots between, such as "data.games"')
    return tuple(map(f.read_text, keys))


def _read_paths(name: str, table: Any) -> dict[str, Path]:
    if not isinstance(table, dict):
        raise ValidationError("must be a table, with Cutcard's fields on the left")
    for other, names in FIELDS.items():
        if misplaced := [key for key in table if key in names and key not in FIELDS[name]]:
            raise ValidationError({misplaced[0]: [f"belongs under [{other}]"]})
    require_known(table, FIELDS[name], "one of Cutcard's fields, which go on the left")
    paths: dict[str, Path] = Schema.from_dict({key: f.Part(Path) for key in table})().load(table)
    return paths


NESTED_SETTINGS = {
    "rounds": f.Part(_read_rounds, load_default=tuple),
    "only": f.Part(Path, load_default=None),
    **{name: f.Part(partial(_read_paths, name), load_default=dict) for name in FIELDS},
}
