"""The `balance` check: a statement's running balance against its rows."""

from collections.abc import Iterator

from domain.times import format_time, from_microseconds, time_in_words
from projections.db.columns import AnyRow
from projections.db.reading import currency_of
from projections.feeds import balances
from service.feeds.problems import Compared, Context, Problem, problem_id

_ON_THE_BASIS = {
    "either": "",
    "cash": " Their balance is taken to leave out bonus money, as that fits their rows best.",
    "cash-and-bonus": " Their balance is taken to hold bonus money, as that fits their rows best.",
}


def compare(context: Context) -> Iterator[Compared]:
    """Yield the check of each source that has a running balance to follow."""
    connection = context.connection
    for source in balances.sources_with_balances(connection):
        basis = balances.basis_of(connection, source)
        problems = map(_problem, balances.faults_of(connection, source, basis))
        if balances.has_a_checked_row(connection, source):
            what = f"The statements that have a running balance.{_ON_THE_BASIS[basis]}"
            yield Compared(source, what, problems)


def _problem(fault: AnyRow) -> Problem:
    currency, at = currency_of(fault), from_microseconds(fault.at_us)
    stated, expected = map(currency.format, (fault.stated, fault.expected))
    row = f"{fault.player}, {fault.id} at {time_in_words(at)}"
    facts = {
        "player": fault.player,
        "currency": currency.code,
        "transaction": fault.id.partition(" ")[2],
        "at": format_time(at),
    }
    if fault.state == "overdrawn":
        words = f"{row}: a bet of {expected} was taken from a balance of {stated} {currency.code}."
        facts |= {"bet": expected, "funds": stated}
    else:
        difference = fault.stated - fault.expected
        words = (
            f"{row}: the balance is {stated}, and the rows give {expected}. Rows that "
            f"{'paid' if difference > 0 else 'took'} {currency.format(abs(difference))} "
            f"{currency.code} may be missing before it."
        )
        facts |= {
            "balance": stated,
            "expected": expected,
            "difference": currency.format(difference),
        }
    return Problem(problem_id("balance", fault.source, fault.id, facts), fault.state, words, facts)
