"""Rank rounds for a pack's sample, by the method that docs/packs.md publishes."""

import math
import unicodedata
from collections.abc import Callable
from hashlib import sha256

from proofs.checkpoints import Checkpoint
from proofs.encoding import to_base64

MAX_SEED_LENGTH = 200

_LABEL = "cutcard-sample/1"
_RANKS = 2**256
_BEYOND_CHANCE = 1e-9


def read_seed(text: str) -> str:
    """Read a seed, so that two people who type the same one get the same bytes.

    Raises ValueError.
    """
    seed = unicodedata.normalize("NFC", text.strip())
    if not 0 < len(seed) <= MAX_SEED_LENGTH or not seed.isprintable():
        raise ValueError(f"a seed is one line of 1 to {MAX_SEED_LENGTH} printable characters")
    return seed


def ranking(checkpoint: Checkpoint, seed: str) -> Callable[[str, str], str]:
    """Return the function that gives a round's rank, in hex, from its source and id."""
    start = _netstrings(
        _LABEL, checkpoint.origin, str(checkpoint.size), to_base64(checkpoint.root), seed
    )
    return lambda source, round_id: sha256(start + _netstrings(source, round_id)).hexdigest()


def is_beyond_chance(last_rank: str, sampled: int, rounds: int) -> bool:
    """Whether a sample's last rank is too high for it to be the lowest of so many rounds.

    The number of rounds with a lower rank is binomial, and the sample says that it is only
    `sampled - 1`. Chernoff's bound never understates the chance of that, so an honest sample
    fails less than once in a billion times. A few rounds that were passed over do not show.
    """
    expected, found = rounds * int(last_rank, 16) / _RANKS, sampled - 1
    if expected <= found:
        return False
    log_of_chance = found - expected + (found * math.log(expected / found) if found else 0)
    return log_of_chance < math.log(_BEYOND_CHANCE)


def _netstrings(*texts: str) -> bytes:
    return b"".join(b"%d:%b," % (len(data), data) for data in map(str.encode, texts))
