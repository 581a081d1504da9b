"""Compare the names of columns and keys without their case, spaces and punctuation."""

import re
import unicodedata
from functools import lru_cache


def column_name(heading: object) -> str:
    """Return the form in which `Insurance Stake `, `insurance-stake` and the like are equal."""
    return _letters_and_digits(str(heading)[:200])


@lru_cache(maxsize=1024)  # Each row that may be a header is compared with every known name.
def _letters_and_digits(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())
