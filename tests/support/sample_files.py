"""Small files of every kind that Cutcard reads."""

import json
from datetime import datetime

from tests.support.rounds import bet, box, hand, round_
from tests.support.sheets import AMOUNTS, STATEMENT, changed

SPLIT = hand("8S 3D KH", "split double", 5000, 2500), hand("8H 9C", "stand", 1250, 1250)
ROUNDS = [
    round_(
        "AS 6H",
        box(*SPLIT, player="Zoë", bet=1250, insurance=bet(625, 0), pairs=bet(2, 12)),
        **{"id": "r-1", "time": "2026-03-04T20:15:00Z", "table": "t1"},
    ),
    round_(
        "TS 8H",
        box(hand("TH QD", "stand", 21, "10.5"), player="0042", bet="10.5"),
        box(hand("AC KD", "", 22), number=2, player="p-3"),
        **{"id": "007", "time": "2026-03-14T09:05:30Z", "table": "t1"},
    ),
]
LINES = "".join(json.dumps(written, ensure_ascii=False) + "\n" for written in ROUNDS)
WALLET = f"""{STATEMENT}
001,2026-03-04T20:00:00Z,Zoë,deposit,5000.00,EUR,
002,2026-03-04T20:15:00Z,Zoë,bet,4377.00,EUR,r-1
003,2026-03-14T09:05:30Z,Zoë,adjustment,-1250.50,EUR,r-1
"""
MONEY = (*AMOUNTS, "amount")


def typed(rows):
    """With number and date cells, and the dust that a sum leaves."""
    rows = changed([*MONEY, "box"], lambda x: float(x) * (1 + 2e-16), rows)
    return changed(["time"], lambda x: datetime.fromisoformat(x).replace(tzinfo=None), rows)


THEIRS = """Game No;Date;Clock;Up;Others;Seat;Account;Opening;Hand;Moves;Staked;Result;Ins;Ins result;PP;PP result;Status
r-1;04.03.2026;20:15;1S;6H;1;Zoë;125000;8S 3D KH;P-D;250000;250000;62500;-62500;200;1000;won
r-1;04.03.2026;20:15;1S;6H;1;Zoë;125000;8H 9C;S;125000;0;;;;;push
007;14.03.2026;09:05:30;TS;8H;1;0042;1050;TH QD;no card;1050;1050;;;;;won
007;14.03.2026;09:05:30;TS;8H;2;p-3;1000;1C KD;;1000;1200;;;;;won
"""
MAPPING = """
minor_units = true
payout = "net"

[columns]
round = "Game No"
time = ["Date", "Clock"]
dealer = ["Up", "Others"]
box = "seat"
player = "Account"
bet = "Opening"
cards = "Hand"
actions = "Moves"
stake = "Staked"
paid = "Result"
insurance_stake = "Ins"
insurance_paid = "Ins result"
pairs_stake = "PP"
pairs_paid = "PP result"
status = false

[constants]
currency = "EUR"
ruleset = "five-box"
table = "t1"

[values]
actions = { P = "split", D = "double", S = "stand", "No card" = "stand" }
cards = { 1S = "AS", 1C = "AC" }
"""

SCHEDULE = """
[[schedule]]
start = 2026-01-01
ruleset = "five-box"

[[schedule]]
table = "t2"
start = 2026-04-01T00:00:00Z
ruleset = "five-box"

[[schedule]]
table = "t2"
start = 2026-03-03T14:00:00
ruleset = "six-to-five.toml"
"""
