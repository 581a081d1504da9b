"""The watch on one table under one ruleset: it takes rounds, and looks after each block of them."""

from datetime import datetime
from decimal import Decimal, localcontext
from functools import lru_cache

from msgspec import Struct, field

from domain.cards import Card
from domain.events import Book
from domain.rounds.record import RoundRecord
from domain.rules import Ruleset, side_bet_for
from domain.side_bets.returns import exact_return
from replay.fairness import wagers
from replay.fairness.catalogue import IMPOSSIBLE, MAIN_RETURN, RETURN_OF, tests_under
from replay.fairness.draws import Draws, Walk, cards_in
from replay.fairness.returns import money_in
from replay.fairness.side_bets import first_bets
from replay.fairness.sums import UNIT, Sums, add_all
from replay.fairness.unseen import ImpossibleCardError, Unseen

ROUNDS_PER_LOOK = 100
FALSE_ALARMS = Decimal("0.01")

_BOOKS = {"real": Decimal("0.8"), "play": Decimal("0.2")}
_LATE_STARTS = 100  # Half of the stake on later starts lies on this many blocks.


class Episode(Struct, array_like=True):
    strength: Decimal
    first: int  # Blocks, from 0.
    last: int


class Record(Struct):
    """All that is shown of a watch."""

    rounds: int = 0
    without_shoe: int = 0  # Or without a known place in it.
    totals: Sums = field(default_factory=dict)  # At the last look.
    money: Sums = field(default_factory=dict)
    peaks: dict[str, Decimal] = field(default_factory=dict)
    alarms: dict[str, Episode] = field(default_factory=dict)  # The latest of each test.
    impossible: int = 0
    first_impossible: str | None = None  # The round.


class Workings(Struct):
    exact: Sums = field(default_factory=dict)  # Since the last look.
    loose: Sums = field(default_factory=dict)
    # By test and size of fault: the best wager so far, and the block that it was laid in.
    wagers: dict[str, list[tuple[Decimal, int]]] = field(default_factory=dict)
    last_time: datetime | None = None
    last_dealer: list[Card] = field(default_factory=list)  # The last hand with its hole card.


@lru_cache(maxsize=4096)
def share_of(book: Book, number: int, test: str, rules: Ruleset) -> Decimal:
    """Of the risk of a false alarm. Over any number of watches, from 1, these add up to 1."""
    tests = tests_under(rules)
    all_shares = sum(each.share for each in tests.values())
    with localcontext(wagers.ARITHMETIC):
        return _BOOKS[book] * 3 / ((number + 2) * (number + 3)) * tests[test].share / all_shares


def stake_on(block: int) -> Decimal:
    """On a fault that starts there. Over all blocks these add up to 1."""
    if block == 0:
        return Decimal("0.5")
    return Decimal(_LATE_STARTS) / (2 * (block + _LATE_STARTS - 1) * (block + _LATE_STARTS))


class Watch:
    def __init__(
        self, rules: Ruleset, book: Book, number: int, record: Record, workings: Workings
    ) -> None:
        self.rules, self.record = rules, record
        self._book, self._number, self._workings = book, number, workings
        self._exact, self._loose = Draws(), Draws()

    @property
    def block(self) -> int:
        return self.record.rounds // ROUNDS_PER_LOOK

    def workings(self) -> Workings:
        add_all(self._workings.exact, self._exact.sums())
        add_all(self._workings.loose, self._loose.sums())
        self._exact, self._loose = Draws(), Draws()
        return self._workings

    def take(self, round_: RoundRecord, shoe: Unseen | None) -> tuple[Sums, bool]:
        """Returns the round's money, and whether its cards can have come from that shoe."""
        record, rules, so_far, fits = self.record, self.rules, self._workings, True
        is_late = bool(round_.time and so_far.last_time and round_.time < so_far.last_time)
        has_own_shuffle = round_.has_own_shuffle(rules)
        # A source that logs each seat as a round of its own repeats the dealer's hand.
        is_a_repeat = shoe is None and not has_own_shuffle and round_.dealer == so_far.last_dealer
        # Without suits a hand often recurs by luck too, and leaving it out needs the tolerance.
        has_suits = bool(round_.dealer) and len(round_.dealer[0]) == 2
        is_fresh = has_own_shuffle or (rules.deck_count is None and has_suits)
        so_far.last_time = round_.time
        so_far.last_dealer = round_.dealer if round_.dealer[1:] else so_far.last_dealer
        tests_dealer = bool(so_far.last_dealer) and not is_a_repeat  # Some log no hole card, ever.
        try:
            if is_fresh:
                Walk(rules, Unseen(rules.deck_count), self._exact).through(round_, tests_dealer)
            elif shoe and not is_late:
                Walk(rules, shoe, self._exact).through(round_, tests_dealer)
            else:
                record.without_shoe += 1
                Walk(rules, Unseen(rules.deck_count), self._loose).through(round_, tests_dealer)
                if shoe:
                    shoe.take_all(cards_in(round_))
        except ImpossibleCardError:
            fits = False
            record.impossible += 1
            record.first_impossible = record.first_impossible or round_.round
        money = money_in(round_, rules)
        add_all(record.money, money)
        if rules.expected_rtp and not is_a_repeat:
            self._hold_against(money, int(rules.expected_rtp * UNIT))
        if rules.side_bets and round_.status == "settled" and not is_a_repeat:
            self._hold_side_bets(round_, self._exact if is_fresh else self._loose)
        record.rounds += 1
        if record.rounds % ROUNDS_PER_LOOK == 0:
            with localcontext(wagers.ARITHMETIC):
                self._look(self.block - 1)
        return money, fits

    def _hold_side_bets(self, round_: RoundRecord, draws: Draws) -> None:
        """Note what each named side bet returned, beside its return from a fresh shoe."""
        for offer, index in first_bets(round_, self.rules).items():
            bets = round_.boxes[index].other_bets
            bet = next(bet for bet in bets if side_bet_for(self.rules, bet.name) == offer)
            if bet.stake:
                test = RETURN_OF + offer.name
                most = wagers.bounds_of(test, self.rules)[1] * UNIT  # More is for the referee.
                expected = round(exact_return(offer, self.rules).mean * UNIT)
                draws.returned(test, min((bet.paid or 0) * UNIT // bet.stake, most), expected)

    def _hold_against(self, money: Sums, expected: int) -> None:
        """Every round counts alike, or a counter's larger bets would pass for a fault."""
        main = next((sums for key, sums in money.items() if key.rsplit(" ", 2)[0] == "main"), None)
        if main:
            below, above = wagers.bounds_of(MAIN_RETURN, self.rules)
            returned = UNIT + main[2] * UNIT // main[1]
            within = min(max(returned, expected - below * UNIT), expected + above * UNIT)
            self._exact.returned(MAIN_RETURN, within, expected)

    def _look(self, block: int) -> None:
        workings, stake = self.workings(), stake_on(block)
        exact, loose = workings.exact, workings.loose
        for test in (x for x in tests_under(self.rules) if x in exact or x in loose):
            grown = wagers.growth(test, exact.get(test), loose.get(test), self.rules)
            held = workings.wagers.get(test) or [(stake, block)] * len(grown)
            # Dropping all but the best start can only lower the sum over starts.
            workings.wagers[test] = [
                (worth * by, start) if worth >= stake else (stake * by, block)
                for (worth, start), by in zip(held, grown, strict=True)
            ]
            self._weigh(test, workings.wagers[test], block)
        add_all(add_all(self.record.totals, exact), loose)
        workings.exact, workings.loose = {}, {}

    def _weigh(self, test: str, held: list[tuple[Decimal, int]], block: int) -> None:
        record, strength = self.record, sum([x for x, _ in held], Decimal()) / len(held)
        record.peaks[test] = max(strength, record.peaks.get(test, strength))
        if _is_alarming(strength, self._book, self._number, test, self.rules):
            first, before = max(held)[1], record.alarms.get(test)
            if before is None or first > before.last or strength > before.strength:
                record.alarms[test] = Episode(strength, first, block)


def _is_alarming(strength: Decimal, book: Book, number: int, test: str, rules: Ruleset) -> bool:
    with localcontext(wagers.ARITHMETIC):
        return strength * share_of(book, number, test, rules) * FALSE_ALARMS >= 1


def alarms_under(record: Record, book: Book, number: int, rules: Ruleset) -> bool:
    """Return whether any test would ever have alarmed, had the watch had this number."""
    return any(_is_alarming(peak, book, number, test, rules) for test, peak in record.peaks.items())


def p_of(record: Record, book: Book, number: int, test: str, rules: Ruleset) -> float:
    """Already allows for every test, table and look."""
    if test == IMPOSSIBLE:
        return float(not record.impossible)
    with localcontext(wagers.ARITHMETIC):
        weighed = record.peaks.get(test, Decimal()) * share_of(book, number, test, rules)
        return float(1 / max(weighed, Decimal(1)))
