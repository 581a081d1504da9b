"""Rows in the CSV of Dennis Ho's simulator, and its rules."""

HEADER = (
    "shoe_id,cards_remaining,dealer_up,initial_hand,dealer_final,dealer_final_value,"
    "player_final,player_final_value,actions_taken,run_count,true_count,win"
)
RULES = 'extends = "five-box"\npeek = "ace-or-ten"\nsurrender = "late"\npairs = false'


def row(dealer, hands, actions, win, left=300):
    first = hands[0][:2] if len(hands) == 1 else [hands[0][0], hands[1][0]]
    return f'4,{left},{dealer[0]},"{first}","{dealer}",0,"{hands}",[0],"{actions}",0,0,{win}'


HONEST = [
    ([9, 9], [[10, 10]], [["S"]], 1),
    ([5, 4, 10], [[11, 10]], [["S"]], 1.5),
    ([10, 4, 8], [[9, 7]], [["R"]], -0.5),
    ([6, 10, 9], [[11, 2], [11, 10]], [["P"], []], 2),
    ([6, 10, 2], [[8, 3, 9], [8, 10], [8, 4]], [["P", "D"], ["P", "S"], ["S"]], 1),
    ([11, 10], [[10, 7]], [["N"]], -1),
    ([11, 10], [[10, 7]], [["I"]], 0),
    ([11, 7], [[10, 9]], [["I", "S"]], 0.5),
]
