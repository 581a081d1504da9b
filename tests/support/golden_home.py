"""Working copies of the golden homes. `golden/README.md` says what is in them."""

import gzip
import json

from tests.support.paths import GOLDEN

FIRST_RELEASE = "0.1.0"


def unpack(folder, release=FIRST_RELEASE):
    """Makes `folder` a home with no views yet, and returns it."""
    kept = GOLDEN / release
    folder.mkdir(parents=True)
    for name, content in {
        "journal.db": gzip.decompress((kept / "journal.db.gz").read_bytes()),
        "private.db": gzip.decompress((kept / "private.db.gz").read_bytes()),
        "signing.key": (kept / "test-only-signing.key").read_bytes(),
        "verifier.key": (kept / "verifier.key").read_bytes(),
    }.items():
        (folder / name).touch(mode=0o600)
        (folder / name).write_bytes(content)
    return folder


def expected_of(release=FIRST_RELEASE):
    return json.loads((GOLDEN / release / "expected.json").read_text(encoding="utf-8"))


def held_keys(release=FIRST_RELEASE):
    """An auditor's keys, as options."""
    kept = GOLDEN / release
    return ["--key", kept / "early-verifier.key", "--key", kept / "verifier.key"]


def held_checkpoints(release=FIRST_RELEASE):
    kept = GOLDEN / release
    return ["--checkpoint", kept / "early.checkpoint", "--checkpoint", kept / "last.checkpoint"]


def as_far_as(expected, found):
    """What was found, without the keys that later releases have added to an answer."""
    if isinstance(expected, list) and isinstance(found, list):
        return [*map(as_far_as, expected, found), *found[len(expected) :]]
    if isinstance(expected, dict) and isinstance(found, dict):
        # The keys of `owed` are players, and one more of them is another answer.
        return {
            key: value if key == "owed" else as_far_as(expected[key], value)
            for key, value in found.items()
            if key in expected
        }
    return found
