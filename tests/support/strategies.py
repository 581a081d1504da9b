"""Hypothesis strategies that several tests draw from."""

from hypothesis import strategies as st

SEEDS = st.integers(0, 2**32)
CARDS = st.lists(st.sampled_from(["AS", "A", "8H", "8D", "KS", "X", "5C", "2"]), max_size=5)
AMOUNTS = st.sampled_from(["0", "5", "10", "10", "20", "25"])
BETS = {"stake": AMOUNTS, "paid": AMOUNTS}
ACTIONS = st.lists(st.sampled_from(["hit", "stand", "double", "split", "surrender"]), max_size=4)
HANDS = st.fixed_dictionaries({"cards": CARDS, **BETS}, optional={"actions": ACTIONS})
BOXES = st.fixed_dictionaries(
    {
        "box": st.integers(1, 3),
        "player": st.sampled_from(["p", "q"]),
        "bet": AMOUNTS,
        "hands": st.lists(HANDS, min_size=1, max_size=4),
    },
    optional={
        "pairs": st.fixed_dictionaries(BETS),
        "insurance": st.fixed_dictionaries(BETS),
        "other_bets": st.lists(st.fixed_dictionaries({"name": st.just("x"), **BETS}), max_size=2),
    },
)
NONSENSE = st.fixed_dictionaries(
    {
        "round": st.just("r"),
        "currency": st.just("EUR"),
        "status": st.sampled_from(["settled", "settled", "open", "void"]),
        "reason": st.just("why"),
        "dealer": CARDS,
        "boxes": st.lists(BOXES, min_size=1, max_size=2, unique_by=lambda box: box["box"]),
    }
)
