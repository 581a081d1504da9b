"""Describe a saved source's settings, for people and as JSON."""

import hashlib
from typing import Any

import msgspec
from msgspec.structs import asdict

from domain.feeds.due_times import due_time_in_words
from domain.feeds.events import SavedMapping, SavedRules, SourceSettings, tags_in
from domain.times import format_time
from service.sources.saved import SavedSource

_DIGEST_SHOWN = 8


def settings_in_words(settings: SourceSettings) -> dict[str, str]:
    """Return the settings that are set, by the names of their options."""
    words = {key: _in_words(value) for key, value in asdict(settings).items() if value}
    if settings.due:
        words["due"] = ", ".join(map(due_time_in_words, settings.due))
    return {key.replace("_", "-"): text for key, text in words.items()}


def differences(old: SourceSettings | None, new: SourceSettings) -> list[str]:
    """Say what was set, changed or dropped."""
    before, after = settings_in_words(old or SourceSettings()), settings_in_words(new)
    changed = [f"{key} {words}" for key, words in after.items() if before.get(key) != words]
    return changed + [f"no {key}" for key in before if key not in after]


def source_json(source: SavedSource) -> dict[str, Any]:
    """Return a saved source as the `source` commands print it with `--json`."""
    settings = source.settings
    return {
        "name": source.name,
        **asdict(settings),
        "source": source.recorded_as,
        "ruleset": settings.ruleset and settings.ruleset.name,
        "mapping": settings.mapping and settings.mapping.name,
        "tag": tags_in(settings),
        "by": source.by,
        "at": format_time(source.at),
    }


def _in_words(value: object) -> str:
    """Describe a setting's value. A file gets a digest, which changes when its content does."""
    match value:
        case SavedRules(is_schedule=False):
            return f"{value.name} ({value.entries[0].ruleset[:_DIGEST_SHOWN]})"
        case SavedRules() | SavedMapping():
            digest = hashlib.sha256(msgspec.json.encode(value)).hexdigest()
            return f"{value.name} ({digest[:_DIGEST_SHOWN]})"
        case tuple():
            return ", ".join(value)
    return "yes" if value is True else str(value)
