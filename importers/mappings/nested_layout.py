"""The part of a mapping that says where things are in nested JSON or XML (docs/mappings.md)."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from marshmallow import ValidationError

from importers.files.toml_files import require_known
from importers.mappings.field_path import FieldPath
from importers.mappings.table import Table, tag_keys_in
from importers.parsing.fields import Part, error_at, read_text
from importers.sheets.columns import SEED_COLUMNS

_PLAYER_FIELDS = ("player", "currency", "currency_digits")  # Under [round] they serve every box.

# The fields that each table of a mapping can give. They are named as the columns of a sheet are.
FIELDS = {
    "round": (
        "round", "time", "table", "source", "shoe", "ruleset", "status", "reason",
        "dealer", "dealer_looked", "partial", "game", "boxes", *SEED_COLUMNS, *_PLAYER_FIELDS,
    ),
    "box": (
        "box", "bet", "box_staked", "box_paid", "paid_includes_insurance", "hands",
        "insured", "insurance_stake", "insurance_paid", "insurance_declined",
        "pairs_stake", "pairs_paid", "other_bets", "behind", "bet_type", *_PLAYER_FIELDS,
    ),
    "hand": ("cards", "actions", "stake", "paid"),
    "other_bet": ("other_name", "other_stake", "other_paid"),
    "behind": (
        "bet", "box_paid", "paid_includes_insurance", "hands",
        "insurance_stake", "insurance_paid", "other_bets", *_PLAYER_FIELDS,
    ),
    "behind_hand": ("stake", "paid"),
}  # fmt: skip
ALL_FIELDS = tuple(dict.fromkeys(name for names in FIELDS.values() for name in names))

# One field of each group has to have a path or a constant.
_REQUIRED = (("round",), ("dealer",), ("currency",), ("cards",))
_REQUIRED_OF_OWNERS = (("player",), ("bet", "box_staked"), ("paid", "box_paid"))
_REQUIRED_BEHIND = (
    (("player",), "player, under [behind]"),
    (("bet",), "bet, under [behind]"),
    (("stake",), "stake, under [behind_hand]"),
    (("paid", "box_paid"), "paid, under [behind_hand]"),
)
_ALL_OR_NONE = (
    ("shuffle_scheme", "commitment", "client_seed", "nonce"),
    ("other_bets", "other_name", "other_stake", "other_paid"),
    ("pairs_stake", "pairs_paid"),
)


@dataclass(frozen=True)
class NestedLayout:
    """Where a file's rounds are, and where each field is within a round."""

    rounds: tuple[str, ...]  # The keys that lead to the rounds.
    only: FieldPath | None  # A row for which this is not true is of another game.
    paths: dict[str, dict[str, FieldPath]]  # By table, and then by field.


def nested_layout(settings: dict[str, Any]) -> NestedLayout | None:
    """Return the layout in a mapping's loaded settings, or None if they are for a sheet.

    Raises ValidationError.
    """
    constants = settings["constants"]
    paths = {table: settings[table] for table in FIELDS}
    if not (any(paths.values()) or settings["rounds"] or settings["only"]):
        return None
    mapped = {name for of_table in paths.values() for name in of_table}
    if both := mapped.intersection(constants):
        raise ValidationError(f"{min(both)} is given both as a path and as a constant")
    usable = *ALL_FIELDS, *tag_keys_in(constants)
    if unused := [name for name in constants if name not in usable or name == "behind"]:
        raise ValidationError(f"the constant {unused[0]} is only for sheets")
    behind = {*paths["behind"], *paths["behind_hand"]}
    of_boxes = {name for table in ("round", "box", "hand", "other_bet") for name in paths[table]}
    _require_complete(of_boxes.union(constants, behind & {"other_bets"}), behind)
    return NestedLayout(rounds=settings["rounds"], only=settings["only"], paths=paths)


def _require_complete(given: set[str], behind: set[str]) -> None:
    """Refuse fields from which no round could be read. `behind` are those of a bet behind."""
    if "box_staked" in given and not given.isdisjoint(("bet", "stake")):
        raise ValidationError("box_staked takes the place of bet and stake, so give it or them")
    # A file may have only bets behind, on boxes whose players are another operator's.
    has_owners = not behind or not given.isdisjoint(chain(*_REQUIRED_OF_OWNERS))
    required = (*_REQUIRED, *(_REQUIRED_OF_OWNERS if has_owners else ()))
    either = given | (behind & {"currency"} if not has_owners else set())
    missing = [" or ".join(names) for names in required if either.isdisjoint(names)]
    if behind or "behind" in given:
        missing += [] if "behind" in given else ["behind, under [box]"]
        missing += [what for names, what in _REQUIRED_BEHIND if behind.isdisjoint(names)]
    for names in _ALL_OR_NONE:
        if not given.isdisjoint(names):
            missing += [name for name in names if name not in given]
    if "insurance_paid" in given and given.isdisjoint(("insurance_stake", "insured")):
        missing.append("insurance_stake or insured")
    if missing:
        raise ValidationError(f"it needs a path or a constant for {'; '.join(missing)}")


def _read_rounds(value: Any) -> tuple[str, ...]:
    keys = value if isinstance(value, list) else read_text(value, 1000).split(".")
    if any(sign in str(key) for key in keys for sign in "[]*|"):
        raise ValidationError('must be plain keys with dots between, such as "data.games"')
    return tuple(map(read_text, keys))


def _paths_table(name: str) -> Table:
    """Return the field for the table of paths with this name, such as [box]."""

    def check_keys(table: dict[str, Any]) -> None:
        for other, names in FIELDS.items():
            if misplaced := [key for key in table if key in names and key not in FIELDS[name]]:
                raise error_at(misplaced[0], f"belongs under [{other}]")
        tags = tag_keys_in(table)
        if tags and name not in ("round", "box", "behind"):
            raise error_at(tags[0], "belongs under [round], [box] or [behind]")
        require_known(
            table, (*FIELDS[name], *tags), "one of Cutcard's fields, which go on the left"
        )

    return Table(Part(FieldPath), "a table, with Cutcard's fields on the left", check_keys)


# This part's fields in the schema of a mapping file.
NESTED_SETTINGS = {
    "rounds": Part(_read_rounds, load_default=tuple),
    "only": Part(FieldPath, load_default=None),
    **{name: _paths_table(name) for name in FIELDS},
}
