"""Draw a playing card as SVG."""

from functools import cache

from domain.cards import BACK, RED_SUITS, UNKNOWN_TEN, Card

# The outline of each suit fits a square of 20 around the origin.
_STEM = "M0 1Q0 8-4 10H4Q0 8 0 1Z"
_SUITS = {
    "H": "M0 10C-3 5-10 1-10-4A5 5 0 0 1 0-5A5 5 0 0 1 10-4C10 1 3 5 0 10Z",
    "D": "M0-10Q3.5-4.5 8 0Q3.5 4.5 0 10Q-3.5 4.5-8 0Q-3.5-4.5 0-10Z",
    "S": f"M0-10C-3-5-9-2-9 2.5A4.5 4.5 0 0 0 0 3A4.5 4.5 0 0 0 9 2.5C9-2 3-5 0-10Z{_STEM}",
    "C": "M0 1A4.6 4.6 0 1 1-2.8-1.8A4.6 4.6 0 1 1 2.8-1.8A4.6 4.6 0 1 1 0 1ZM-3-2H3L0 2Z" + _STEM,
}
# Where the pips of each rank go.
_CORNERS = [(x, y) for x in (-10, 10) for y in (-28, 28)]
_SIX = [*_CORNERS, (-10, 0), (10, 0)]
_EIGHT = [*_CORNERS, *((x, y) for x in (-10, 10) for y in (-9.5, 9.5))]
_PIPS: dict[str, list[tuple[float, float]]] = {
    "2": [(0, -28), (0, 28)],
    "3": [(0, -28), (0, 0), (0, 28)],
    "4": [*_CORNERS],
    "5": [*_CORNERS, (0, 0)],
    "6": [*_SIX],
    "7": [*_SIX, (0, -14)],
    "8": [*_SIX, (0, -14), (0, 14)],
    "9": [*_EIGHT, (0, 0)],
    "T": [*_EIGHT, (0, -19), (0, 19)],
}
_FRAME = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-36 -50 72 100" text-anchor="middle" '
    'font-family="Georgia, serif" font-weight="700" fill="{}">'
    '<rect x="-35.5" y="-49.5" width="71" height="99" rx="6" fill="#fff" stroke="#7d8883"/>{}</svg>'
)


@cache
def card_svg(card: Card) -> str:
    """Draw a card with no more than its source gave: one without a suit has no pips."""
    if card == BACK:
        panel = '<rect x="-31" y="-45" width="62" height="90" rx="3"/>'
        return _FRAME.format("#7a1f24", f'{panel}<path d="M0-30 20 0 0 30-20 0Z" fill="#c98a8d"/>')
    rank, suit = card[0], card[1:]
    index = {"T": "10"}.get(rank, rank)
    corner = f'<text x="-26" y="-33" font-size="16" letter-spacing="-2">{index}</text>'
    corner += _pip(suit, -26, -24, 0.55, may_turn=False)
    if suit and rank in _PIPS:
        face = "".join(_pip(suit, x, y, 0.62) for x, y in _PIPS[rank])
    elif suit and rank == "A":
        face = _pip(suit, 0, 0, 1.7)
    else:
        words = '<text y="22" font-size="11">value</text>' if rank == UNKNOWN_TEN else ""
        letter = f'<text y="9" font-size="26">{"10" if words else index}</text>'
        panel = '<rect x="-17" y="-36" width="34" height="72" rx="2" fill="#f6eed6"/>'
        face = panel + letter + (words or _pip(suit, 0, 24, 0.6)) + _pip(suit, 0, -24, 0.6)
    colour = "#b81d1d" if suit and suit in RED_SUITS else "#1c2421"
    return _FRAME.format(colour, f'{face}{corner}<g transform="rotate(180)">{corner}</g>')


def _pip(suit: str, x: float, y: float, size: float, may_turn: bool = True) -> str:
    """Draw a suit's sign. In the lower half of a card it is upside down, if it `may_turn`."""
    if not suit:
        return ""
    turn = " rotate(180)" if may_turn and y > 0 else ""
    place = f"translate({x} {y}) scale({size}){turn}"
    outlines = _SUITS[suit].split("Z")[:-1]
    return "".join(f'<path transform="{place}" d="{outline}Z"/>' for outline in outlines)
