"""Check a round's cards against the shuffle that was committed to before it (docs/shuffles.md).

`dealing`, `shoe` and `built_in` check the built-in table, which commits to a whole shoe.
`seeds`, `scheme` and `schemes` check suppliers, who deal each round from two seeds and a nonce.
"""

from functools import cache

from domain.plugins import plugins_in
from replay.shuffles.scheme import Scheme


@cache
def all_schemes() -> dict[str, Scheme]:
    """Return every scheme, by name."""
    return plugins_in("replay.shuffles.schemes", "SCHEME")


def commitments_to(seed: str) -> list[str]:
    """Return each commitment that the seed fits, under any scheme."""
    return sorted({scheme.commitment_to(seed) for scheme in all_schemes().values()})
