"""The monitor of one table under one ruleset: it takes rounds, and analyses each block of them.

A test alarms when its e-value reaches 1 / alpha, where alpha is the test's own share of the 1%.
A fault may start in any block, so each block starts a new product of e-values with a prior weight.
"""

from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal, localcontext
from functools import lru_cache

from msgspec import Struct, field

from domain.cards import Card
from domain.events import Book
from domain.rules import Ruleset, side_bets_of
from domain.side_bets.returns import exact_return
from replay.fairness.catalogue import IMPOSSIBLE, MAIN_RETURN, RETURN_OF, tests_under
from replay.fairness.digest import Digest, bets_of
from replay.fairness.e_values import ARITHMETIC, bounds_of, e_values_of
from replay.fairness.gaps import Gaps
from replay.fairness.money import sums_of
from replay.fairness.sums import UNIT, Sums, add_all
from replay.fairness.trials import RoundWalker, Trials, TrialScope
from replay.fairness.unseen import ImpossibleCardError, Unseen

ROUNDS_PER_BLOCK = 100
ALPHA = Decimal("0.01")  # The chance that fair games ever raise any alarm, at most.

_LEAST_ALARMING = 1 / ALPHA  # The e-value that a test with all of ALPHA would need.
_ALPHA_SHARE_OF_BOOK = {"real": Decimal("0.8"), "play": Decimal("0.2")}
_MEDIAN_LATE_START = 100  # Half of the prior weight on later starts lies on this many blocks.


class AlarmSpan(Struct, array_like=True):
    """The run of blocks that raised an alarm."""

    strength: Decimal  # The test's e-value at the last of them.
    first: int  # Blocks, from 0.
    last: int


class MonitorResults(Struct):
    """A monitor's results: all that pages and commands show of it. The views store this.

    They are of the rounds since its last restart, but for what `restarted` keeps.
    """

    rounds: int = 0
    without_shoe: int = 0  # Rounds whose shoe, or whose place in it, is not known.
    totals: Sums = field(default_factory=dict)  # By test, up to the last whole block.
    money: Sums = field(default_factory=dict)  # As `money.sums_of` gives it.
    peaks: dict[str, Decimal] = field(default_factory=dict)  # Each test's highest e-value.
    alarms: dict[str, AlarmSpan] = field(default_factory=dict)  # The latest of each test.
    impossible: int = 0  # Rounds with a card that the shoe could not hold.
    first_impossible: str | None = None  # The id of the first of them.
    gaps: Gaps = field(default_factory=Gaps)
    left_out: int = 0  # Rounds that the gaps kept from every test.
    tested: int = 0  # The other rounds, up to the last whole block.
    has_shoe_ids: bool = False  # Whether any round has named its shoe.
    # By test, the id of the round whose look first raised its alarm.
    raised: dict[str, str] = field(default_factory=dict)
    restarts: int = 0
    earlier_rounds: int = 0  # Those before the last restart.
    first_block: int = 0  # The one that the last restart fell in.

    @property
    def all_rounds(self) -> int:
        return self.earlier_rounds + self.rounds

    @property
    def rounds_to_go(self) -> int:
        """How many rounds the unfinished block still takes."""
        return ROUNDS_PER_BLOCK - self.rounds % ROUNDS_PER_BLOCK

    @property
    def block(self) -> int:
        """The number of the unfinished block, from 0."""
        return self.first_block + self.rounds // ROUNDS_PER_BLOCK

    def restarted(self) -> "MonitorResults":
        """Return the results with no evidence. The unfinished block takes a full count again.

        The money stays. So do the gaps: closing an alarm does not make a word understood.
        """
        return MonitorResults(
            money=self.money,
            gaps=self.gaps,
            restarts=self.restarts + 1,
            earlier_rounds=self.all_rounds,
            first_block=self.block,
        )


class MonitorState(Struct):
    """What a monitor needs in order to resume, besides its results. The views store this."""

    # The trials of the unfinished block.
    exact: Sums = field(default_factory=dict)
    approximate: Sums = field(default_factory=dict, name="loose")
    # By test and alternative: the best weighted product of e-values, and the block it started in.
    products: dict[str, list[tuple[Decimal, int]]] = field(default_factory=dict, name="wagers")
    last_time: datetime | None = None  # Of the round before.
    last_dealer: list[Card] = field(default_factory=list)  # The last hand that had a hole card.


@lru_cache(maxsize=4096)
def alpha_share_of(book: Book, number: int, test: str, rules: Ruleset) -> Decimal:
    """Return the share of ALPHA that goes to one test of a book's monitor with this number.

    Over both books, all tests and any number of monitors from 1 up, the shares add up to 1.
    """
    tests = tests_under(rules)
    all_weights = sum(about.weight for about in tests.values())
    with localcontext(ARITHMETIC):
        of_monitor = _ALPHA_SHARE_OF_BOOK[book] * 3 / ((number + 2) * (number + 3))
        return of_monitor * tests[test].weight / all_weights


def prior_of_start(block: int) -> Decimal:
    """Return the prior weight on a fault that starts in this block. All of them add up to 1."""
    if block == 0:
        return Decimal("0.5")
    shifted = block + _MEDIAN_LATE_START
    return Decimal(_MEDIAN_LATE_START) / (2 * (shifted - 1) * shifted)


class Monitor:
    """Runs every test on one table's rounds, which must come in the order that they ended.

    `number` is the monitor's rank in its book, from 1, and sets its share of ALPHA.
    """

    def __init__(
        self,
        rules: Ruleset,
        book: Book,
        number: int,
        results: MonitorResults,
        state: MonitorState,
    ) -> None:
        self.rules, self.results = rules, results
        self._book, self._number, self._state = book, number, state
        self._decks = rules.deck_count
        self._exact, self._approximate = Trials(), Trials()

    @property
    def rounds_to_go(self) -> int:
        return self.results.rounds_to_go

    @property
    def block(self) -> int:
        return self.results.block

    def restart(self, number: int) -> None:
        """Drop all the trials so far, and go on under the share of ALPHA that has this number."""
        before = self.state()
        self._state = MonitorState(last_time=before.last_time, last_dealer=before.last_dealer)
        self.results, self._number = self.results.restarted(), number

    def state(self) -> MonitorState:
        """Return the state to resume from, with all trials so far added into it."""
        add_all(self._state.exact, self._exact.sums())
        add_all(self._state.approximate, self._approximate.sums())
        self._exact, self._approximate = Trials(), Trials()
        return self._state

    def add_money(self, rounds: Iterable[Digest]) -> Sums:
        """Add the money of any number of rounds, and return its sums. `add_round` leaves it out."""
        money = sums_of(bets_of(rounds))
        add_all(self.results.money, money)
        return money

    def add_round(self, round_: Digest, shoe: Unseen | None) -> str | None:
        """Test a round. `shoe` has the unseen cards of its shoe, or is None if that is not known.

        Return the cards that were taken out of it, or None if the shoe cannot have held them.
        """
        results = self.results
        taken: str | None = ""
        if not results.gaps.admit(round_, results.all_rounds, self.rules):
            results.left_out += 1
        else:
            try:
                taken = self._add_trials(round_, shoe)
            except ImpossibleCardError:
                taken = None
                results.impossible += 1
                results.first_impossible = results.first_impossible or round_.round
        results.rounds += 1
        if round_.shoe is not None:
            results.has_shoe_ids = True
        if results.rounds % ROUNDS_PER_BLOCK == 0:
            results.tested = results.rounds - results.left_out
            with localcontext(ARITHMETIC):
                self._analyse(self.block - 1)
            for test in results.alarms:
                results.raised.setdefault(test, round_.round)
        return taken

    def _add_trials(self, round_: Digest, shoe: Unseen | None) -> str:
        """Add a round's trials, and return the cards that were taken out of `shoe`."""
        rules, state, gaps, dealer = self.rules, self._state, self.results.gaps, round_.dealer
        is_out_of_order = round_.time and state.last_time and round_.time < state.last_time
        # A source that logs each seat as a round of its own repeats the dealer's hand.
        is_a_repeat = shoe is None and not round_.has_own_shuffle and dealer == state.last_dealer
        # Without suits a hand often recurs by luck too, and leaving it out needs the tolerance.
        has_fresh_shoe = round_.has_own_shuffle or (
            self._decks is None and bool(dealer) and len(dealer[0]) == 2
        )
        if not gaps.knows_the_shoe(rules):
            shoe, has_fresh_shoe = None, False
        state.last_time = round_.time
        if len(dealer) > 1:
            state.last_dealer = dealer
        scope = TrialScope(
            boxes=not (gaps.boxes or (is_a_repeat and rules.shared_hand)),
            dealer=bool(state.last_dealer) and not is_a_repeat,  # Some never log a hole card.
            returns=gaps.tests_returns(rules),
            knows_the_peek=gaps.knows_the_peek(rules),
            peek=not gaps.no_hole_card,
        )
        if scope.returns and not is_a_repeat:
            if rules.expected_rtp and round_.main_return is not None:
                expected = int(rules.expected_rtp * UNIT)
                self._exact.returns[MAIN_RETURN].append((round_.main_return, expected))
            if round_.named_bets and round_.is_settled:
                trials = self._exact if has_fresh_shoe else self._approximate
                self._add_side_bet_returns(round_, trials)
        if has_fresh_shoe:
            RoundWalker(rules, Unseen(self._decks), self._exact, scope).walk(round_)
        elif shoe and not is_out_of_order:
            RoundWalker(rules, shoe, self._exact, scope).walk(round_)
        else:
            self.results.without_shoe += 1
            RoundWalker(rules, Unseen(self._decks), self._approximate, scope).walk(round_)
            if shoe:
                shoe.take_all(round_.cards.split())
        return round_.cards if shoe else ""

    def _add_side_bet_returns(self, round_: Digest, trials: Trials) -> None:
        """Add what each named side bet returned, beside its expected return from a fresh shoe."""
        offers = side_bets_of(self.rules)
        for bet in round_.named_bets:
            if bet.stake:
                test = RETURN_OF + bet.name
                # A payment above the paytable's best is cut to it, and left to the referee.
                most = bounds_of(test, self.rules).above * UNIT
                expected = round(exact_return(offers[bet.name], self.rules).mean * UNIT)
                trials.returns[test].append((min(bet.paid * UNIT // bet.stake, most), expected))

    def _analyse(self, block: int) -> None:
        """Multiply a finished block's e-values into each test's products, and check for alarms."""
        state, prior = self.state(), prior_of_start(block - self.results.first_block)
        exact, approximate = state.exact, state.approximate
        for test in tests_under(self.rules):
            if test not in exact and test not in approximate:
                continue
            e_values = e_values_of(test, exact.get(test), approximate.get(test), self.rules)
            products = state.products.get(test) or [(prior, block)] * len(e_values)
            # Only the best start is kept, as in CUSUM. That can only lower the sum over all starts.
            state.products[test] = [
                (product * e_value, start) if product >= prior else (prior * e_value, block)
                for (product, start), e_value in zip(products, e_values, strict=True)
            ]
            self._check_for_alarm(test, state.products[test], block)
        add_all(add_all(self.results.totals, exact), approximate)
        state.exact, state.approximate = {}, {}

    def _check_for_alarm(self, test: str, products: list[tuple[Decimal, int]], block: int) -> None:
        """Record the test's e-value, which is the mean over its alternatives, and any alarm."""
        results = self.results
        e_value = sum([product for product, _ in products], Decimal()) / len(products)
        results.peaks[test] = max(e_value, results.peaks.get(test, e_value))
        if e_value < _LEAST_ALARMING:
            return
        if _is_alarming(e_value, alpha_share_of(self._book, self._number, test, self.rules)):
            (_, start), earlier = max(products), results.alarms.get(test)
            if earlier is None or start > earlier.last or e_value > earlier.strength:
                results.alarms[test] = AlarmSpan(e_value, start, block)


def _is_alarming(e_value: Decimal, alpha_share: Decimal) -> bool:
    with localcontext(ARITHMETIC):
        return e_value * alpha_share * ALPHA >= 1


def would_alarm(results: MonitorResults, book: Book, number: int, rules: Ruleset) -> bool:
    """Return whether any test would ever have alarmed, had the monitor had this number."""
    peaks = results.peaks.items()
    return any(
        _is_alarming(peak, alpha_share_of(book, number, test, rules)) for test, peak in peaks
    )


def p_value_of(
    results: MonitorResults, book: Book, number: int, test: str, rules: Ruleset
) -> float:
    """Return the test's p-value, which is already adjusted for every test, table and analysis."""
    if test == IMPOSSIBLE:
        return float(not results.impossible)
    with localcontext(ARITHMETIC):
        weighted = results.peaks.get(test, Decimal()) * alpha_share_of(book, number, test, rules)
        return float(1 / max(weighted, Decimal(1)))
