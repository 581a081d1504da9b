"""The JSON for the table's page: the felt, what the player may do, and the shoes."""

from domain.errors import RefusedError
from domain.events import BetSettled, DecisionMade
from domain.rules import digest_of
from domain.table import payouts
from domain.table.bets import Bets
from domain.table.hand import Hand
from domain.table.limits import bankroll_of, limits_of
from domain.table.round import Round
from domain.table.shuffler import shoe_name
from domain.table.table import Table
from service.core.erasable_reasons import reason_of
from service.core.home import Home
from service.play.frames import Json, betting_frame, round_frames, total_of, turn_in
from service.play.moves import SeatView
from service.play.seats import Seat
from service.play.tables import load_shoe, shoe_json

_PAID_MOVES = {"double": "A double", "split": "A split", "insure": "Insurance"}


def table_json(home: Home, view: SeatView) -> Json:
    seat, table, currency = view.seat, view.seat.table, view.seat.account.currency
    round_ = table.round if table and not view.is_betting else None
    bets = table.bets if table else Bets(seat.rules, currency)
    if round_:
        frames = round_frames(round_, view.since, seat.account.balance, currency)
    else:
        frames = [betting_frame(bets, seat.account.balance, currency)]
    if table is None:
        moves, prompt = ["sit"], "Take a seat."
    elif round_ and not round_.is_over:
        moves, prompt = _in_a_round(seat, table, round_)
    else:
        moves, prompt = _between_rounds(home, seat, table, round_, frames[-1]["meters"]["win"])
    return {
        "version": seat.version,
        "ruleset_digest": digest_of(seat.rules),
        "round": round_ and round_.id,
        "moves": moves,
        "prompt": prompt,
        "bets": None if round_ else _bets_json(bets, seat),
        "scenes": frames,
        "shoes": _shoes_json(home, table) if table else [],
    }


def _in_a_round(seat: Seat, table: Table, round_: Round) -> tuple[list[str], str]:
    """Return the moves on offer and the prompt, while a round is in play."""
    if not (turn := turn_in(round_)):
        return [], "The round cannot go on. An analyst can void it."
    box, hand = turn
    amount = table.currency.format
    whose = f"Box {box.number}" if table.rules.boxes > 1 else "Your hand"
    if box.hands[1:]:
        whose = f"{whose}, hand {hand.number}" if table.rules.boxes > 1 else f"Hand {hand.number}"
    legal: list[str] = [*round_.legal_actions(box, hand)]
    up = total_of(Hand(cards=[round_.up_card])).replace("ace", "an ace")
    prompt = f"{whose}: {total_of(hand)} against {up}."
    if round_.dealer_has_looked and DecisionMade not in map(type, round_.events):
        prompt = f"The dealer has looked, and has no blackjack. {prompt}"
    if round_.box_to_insure:
        legal, stake = ["insure", "decline"], amount(payouts.half(table.rules, box.bet))
        out_of = ", out of the bet" * (table.rules.insurance == "from-bet")
        if table.cost_of("insure", box) <= seat.account.balance:
            prompt += f" Insure it for {stake}{out_of}?"
    unaffordable = [move for move in legal if table.cost_of(move, box) > seat.account.balance]
    for move in unaffordable:
        prompt += (
            f" {_PAID_MOVES[move]} takes {amount(table.cost_of(move, box))}, more than you have."
        )
    return [*(move for move in legal if move not in unaffordable), "seed"], prompt


def _between_rounds(
    home: Home, seat: Seat, table: Table, shown: Round | None, win: str
) -> tuple[list[str], str]:
    """Return the moves on offer and the prompt. `shown` is a round that is still on the felt."""
    moves = ["seed", "new-shoe"] if table.shuffler.in_play else ["seed"]
    prompt = _ending(home, shown, win) if shown else ""
    if reason := seat.why_no_bets:
        return moves + ["sit"] * seat.may_sit, f"{prompt} {reason.capitalize()}.".strip()
    moves += ["bet"] + ["top-up"] * (seat.account.balance < bankroll_of(table.rules))
    if not table.bets.by_box:
        balance, last_total = seat.account.balance, sum(bet.stake for bet in table.last_bets)
        moves += ["repeat"] * (0 < last_total <= balance) + ["new-game"] * bool(shown)
        if balance < limits_of(table.rules)[0]:
            prompt = f"{prompt} You are out of chips: Top Up brings more.".strip()
        return moves, prompt or "Place your bets: pick a chip, then a box."
    try:
        table.bets.require_ready()
    except RefusedError as refused:
        return [*moves, "remove", "clear"], str(refused)
    return [*moves, "remove", "clear", "deal"], "Add more chips, or deal."


def _ending(home: Home, round_: Round, win: str) -> str:
    """Say how a round ended. `win` is what came back, already formatted."""
    if void := round_.voided:
        reason = reason_of(home.private, void).rstrip(".")
        return f"The round is void, and {win} comes back. The reason: {reason}."
    dealer = round_.dealer
    is_paid = any(type(event) is BetSettled and event.paid for event in round_.events)
    comes_back = win if is_paid else "nothing"
    has = f"busts with {dealer.total}" if dealer.is_bust else f"has {total_of(dealer)}"
    totals = {total_of(hand) for box in round_.boxes.values() for hand in box.hands}
    if round_.rules.ties == "dealer" and total_of(dealer) in totals and not dealer.is_bust:
        has += " and wins the tie"
    return f"The dealer {has}, and {comes_back} comes back."


def _bets_json(bets: Bets, seat: Seat) -> list[Json]:
    return [
        {"box": box, "spot": spot, "amount": seat.account.currency.format(amount)}
        for box, bet in sorted(bets.by_box.items())
        for spot, amount in (("main", bet.main), ("pairs", bet.pairs))
        if amount
    ]


def _shoes_json(home: Home, table: Table) -> list[Json]:
    """Describe the last shoe that was retired, the one in play and the next."""
    shuffler = table.shuffler
    found = [shoe_json(table, shoe) for shoe in shuffler.live]
    last = load_shoe(home, shoe_name(table.name, shuffler.committed - len(found)))
    if last and (retired := last.retired):
        revealed = {"state": "retired", "cards_dealt": retired.cards_dealt, "seed": retired.seed}
        found.insert(0, shoe_json(table, last) | revealed)
    return found
