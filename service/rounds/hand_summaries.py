"""Describe rounds as a player remembers them, such as "20 against 19"."""

from collections.abc import Sequence

from domain.rounds.fold import fold
from domain.scoring import total_in_words
from journal.round_versions import each_round_version
from service.core.home import Home


def summarise_hands(home: Home, streams: Sequence[str], player: str, stop: int) -> dict[str, str]:
    """Return the player's totals against the dealer's, by stream."""
    summaries = {}
    for version in each_round_version(home.journal, streams, stop):
        record = fold(version.events)
        totals = [
            total_in_words(hand.cards, len(box.hands) > 1)
            for box in record.bettors
            for hand in box.hands
            if box.player == player and hand.cards
        ]
        dealer = total_in_words(record.dealer_shown) if record.dealer_shown else "no card"
        summary = f"{' / '.join(totals)} against {dealer}" if totals else ""
        summaries[version.stream] = summary.replace(", bust", " bust")
    return summaries
