"""Suppliers' committed shuffles: how a server's seed, a client's seed and a nonce deal a round."""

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
