"""Made-up files in suppliers' formats. These casinos share no code with Cutcard."""

import hashlib
import hmac
import json
from collections import Counter
from fractions import Fraction
from itertools import count
from random import Random

from tests.support.sheets import saved

STAKE_SEED = "5f0c3e9a7b1d48c2a6e4f8091b3d5c7e2a4c6e8f0b1d3f5a7c9e1b3d5f7a9c0e"
LIQD_SEED = "0123456789abcdef0011223344556677"
CLIENT_SEED = "my own seed"


def commitment(seed):
    return hashlib.sha256(seed.encode()).hexdigest()


def as_file(content):
    return saved(json.dumps(content))


def count_verdicts(result):
    return Counter(line["verdict"] for line in result.lines)


def _total(values):
    total = sum(values)
    return total + 10 if 1 in values and total <= 11 else total


def _times_the_stake(player, dealer):
    if player > 21 or player < dealer <= 21:
        return 0
    return 1 if player == dealer else 2


def _choice(random, values, may_double):
    total = _total(values)
    if may_double and len(values) == 2 and random.random() < (0.7 if 9 <= total <= 11 else 0.05):
        return "double"
    return "hit" if total < random.choice((12, 15, 17)) else "stand"


def _stake_cards(seed, nonce):
    for block in count():
        digest = hmac.new(seed.encode(), f"{CLIENT_SEED}:{nonce}:{block}".encode(), "sha256")
        for at in range(0, 32, 4):
            share = sum(
                byte / 256 ** (place + 1) for place, byte in enumerate(digest.digest()[at : at + 4])
            )
            yield int(share * 52)


def _stake_values(cards):
    return [1 if card >= 48 else min(card // 4 + 2, 10) for card in cards]


def _play_at_stake(hand, shoe, random, is_split):
    cards, actions = hand["cards"], hand["actions"]
    is_split_ace = is_split and cards[0] >= 48
    while (total := _total(_stake_values(cards))) < 21 and actions[-1] not in ("stand", "double"):
        actions.append("stand" if is_split_ace else _choice(random, _stake_values(cards), True))
        if actions[-1] != "stand":
            cards.append(next(shoe))
    actions += ["bust"] if total > 21 else ["full"] if total == 21 else []
    actions += ["stand"] if is_split_ace and total == 21 else []


def stake_bet(nonce, bet="0.00012345", currency="btc", seed=STAKE_SEED):
    """One honest bet, with floats and personal data as a real archive has them."""
    random, shoe, bet = Random(nonce), _stake_cards(seed, nonce), Fraction(bet)
    first, second, up, hole = (next(shoe) for _ in range(4))
    dealer, opening, state = [up, hole], ["deal"], {"_hole": hole}
    if up >= 48:
        state["insurance"] = random.random() < 0.5
        opening.append("insurance" if state["insurance"] else "noInsurance")
    hands = [{"cards": [first, second], "actions": opening}]
    player_21, dealer_21 = (
        _total(_stake_values(cards)) == 21 for cards in ([first, second], dealer)
    )
    if player_21 or dealer_21:
        opening.append("push" if player_21 and dealer_21 else "blackjack" if player_21 else "bust")
        bets, paid = 1, 1 if player_21 and dealer_21 else Fraction(5, 2) * player_21
    else:
        if first // 4 == second // 4:
            hands = [
                {"cards": [card, next(shoe)], "actions": [*opening, "split"]}
                for card in (first, second)
            ]
        for hand in hands:
            _play_at_stake(hand, shoe, random, len(hands) > 1)
        totals = [_total(_stake_values(hand["cards"])) for hand in hands]
        while min(totals) <= 21 and _total(_stake_values(dealer)) < 17:
            dealer.append(next(shoe))
        stakes = [1 + ("double" in hand["actions"]) for hand in hands]
        against = _total(_stake_values(dealer))
        bets = sum(stakes)
        paid = sum(
            stake * _times_the_stake(total, against)
            for stake, total in zip(stakes, totals, strict=True)
        )
        dealer = dealer if min(totals) <= 21 else dealer[:1]
    if state.get("insurance"):
        bets, paid = bets + Fraction(1, 2), paid + Fraction(3, 2) * dealer_21
    for hand in hands:
        hand["value"] = _total(_stake_values(hand["cards"]))
    dealers = {"cards": dealer, "value": _total(_stake_values(dealer))}
    dealers["actions"] = ["deal", *["hit"] * len(dealer[2:])]
    return {
        "id": f"00000000-0000-4000-8000-{nonce:012}",
        "iid": f"house:{700_000_000_000 + nonce}",
        "type": "casino",
        "gameName": "blackjack",
        "userId": "11111111-2222-4333-8444-555555555555",
        "ip": "203.0.113.9",
        "mobile": False,
        "active": False,
        "currency": currency,
        "amount": float(bet) * float(bets),
        "payout": float(bet) * float(paid),
        "createdAt": 1_772_366_400_000 + 60_000 * nonce,
        "serverSeedHash": commitment(seed),
        "clientSeed": CLIENT_SEED,
        "nonce": nonce,
        "stateBlackjack": state | {"player": hands, "dealer": [dealers]},
    }


def stake_bet_where(fits):
    return next(bet for bet in map(stake_bet, count()) if fits(bet["stateBlackjack"]))


def _liqd_shoe(seed, nonce):
    shoe = [
        f"{suit}:{rank}" for suit in ("CLUB", "HEART", "SPADE", "DIAMOND") for rank in range(1, 14)
    ] * 8
    for index in range(415, 0, -1):
        digest = hmac.digest(
            bytes.fromhex(seed), f"{CLIENT_SEED}:{nonce}:{index}".encode(), "sha256"
        )
        other = int.from_bytes(digest[:4]) % (index + 1)
        shoe[index], shoe[other] = shoe[other], shoe[index]
    return iter(shoe)


def _rank(card):
    return int(card.partition(":")[2])


def _liqd_total(cards):
    return _total([min(_rank(card), 10) for card in cards])


def _liqd_side_bets(first, second, up):
    """What each returns, in stakes."""
    red = [card[0] in "HD" for card in (first, second)]
    pair = 26 if first == second else 14 if red[0] == red[1] else 7
    ranks, is_flush = sorted(map(_rank, (first, second, up))), first[0] == second[0] == up[0]
    is_run = ranks == [1, 12, 13] or ranks == [*range(ranks[0], ranks[0] + 3)]
    if ranks[0] == ranks[2]:
        poker = 101 if is_flush else 31
    else:
        poker = (41 if is_flush else 11) if is_run else 6 * is_flush
    return {"perfectPair": pair * (_rank(first) == _rank(second)), "twentyOnePlusThree": poker}


def _play_at_liqd(cards, shoe, random, actions):
    """Returns how many bets the hand carries."""
    while len(cards) == 2 or _liqd_total(cards) < 21:
        if _liqd_total(cards) == 21:
            actions.append(random.choice(("stand", "hit", "double")))
        else:
            actions.append(_choice(random, [min(_rank(card), 10) for card in cards], True))
        if actions[-1] == "stand":
            break
        cards.append(next(shoe))
        if actions[-1] == "double":
            return 2
    return 1


def liqd_bet(nonce, seed=LIQD_SEED):
    random, shoe = Random(nonce), _liqd_shoe(seed, nonce)
    first, up, second, hole = (next(shoe) for _ in range(4))
    hands, dealer, actions, bets = [[first, second]], [up, hole], [], [1, 1]
    player_21, dealer_21 = _liqd_total(hands[0]) == 21, _liqd_total(dealer) == 21
    sides = {name: (0.1, 0.1 * times) for name, times in _liqd_side_bets(first, second, up).items()}
    if _rank(up) == 1 and not player_21:
        actions.append("no-ins")
        sides["insurance"] = 0.05, 0.15 * dealer_21
    if player_21 or dealer_21:
        returns = [1 if player_21 and dealer_21 else 2.5 * player_21]
    else:
        if min(_rank(first), 10) == min(_rank(second), 10):
            actions.append("split")
            hands = [[first, next(shoe)], [second, next(shoe)]]
        for index in reversed(range(len(hands))):
            if len(hands) == 1 or _rank(first) != 1:
                bets[index] = _play_at_liqd(hands[index], shoe, random, actions)
        while _liqd_total(dealer) < 17:
            dealer.append(next(shoe))
        returns = [_times_the_stake(_liqd_total(cards), _liqd_total(dealer)) for cards in hands]
    total = sum(0.1 * times * bet for times, bet in zip(returns, bets, strict=False))
    return {
        "id": f"-round-{nonce}",
        "at": f"2026-03-01T{12 + nonce // 3600:02}:{nonce // 60 % 60:02}:{nonce % 60:02}.000Z",
        "hashedServerSeed": commitment(seed),
        "clientSeed": CLIENT_SEED,
        "nonce": nonce,
        "playerHands": [
            {
                "cards": cards,
                "betAmount": "0.10000000",
                "winningAmount": 0.1 * times,
                "betType": kind,
            }
            for cards, times, kind in zip(hands, returns, ("main", "split"), strict=False)
        ],
        "dealerHand": dealer,
        "actions": actions,
        "sideBets": {"insurance": None}
        | {
            name: {"betAmount": f"{stake:.8f}", "winningAmount": f"{paid:.8f}"}
            for name, (stake, paid) in sides.items()
        },
        "winningAmount": total + sum(paid for _, paid in sides.values()),
    }


def liqd_capture(bets, seed=LIQD_SEED):
    """`seed=None` leaves it unrevealed. The keys are in the least helpful order."""
    return {
        "bets": list(bets),
        "seeds": [{"epoch": 0, "hashedServerSeed": commitment(LIQD_SEED), "serverSeed": seed}],
        "meta": {"schema": "liqd-blackjack-capture-v1", "currency": "USDC", "decks": 8},
    }
