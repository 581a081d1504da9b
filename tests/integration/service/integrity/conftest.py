import json

import pytest

from tests.support.paths import EVIDENCE_FILE as FILE


@pytest.fixture
def check(cutcard):
    """Runs `verify-evidence` on the evidence that is given, or else on the last file written."""

    def call(evidence=None, *options):
        if evidence is not None:
            FILE.write_text(json.dumps(evidence))
        return cutcard("verify-evidence", FILE, "--key", "cutcard-data/verifier.key", *options)

    return call
