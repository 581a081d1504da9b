"""Where the checkout and the tests' data files are."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
GOLDEN = ROOT / "tests" / "golden"
EVIDENCE_FILE = Path("evidence.json")  # In the folder that each test runs in.
