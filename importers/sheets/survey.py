"""Settle a sheet's decimal mark and order of dates from all of its values, or refuse to guess."""

from collections.abc import Callable, Collection
from typing import Generic, TypeVar

from domain.money import currency_named
from importers.files.place import Place
from importers.files.spool import UnreadableFileError
from importers.parsing import amounts, times
from importers.parsing.amounts import Mark
from importers.parsing.times import Order
from importers.reading import Options
from importers.sheets.layout import Fields, Layout

T = TypeVar("T")


class _Question(Generic[T]):
    def __init__(self, explain: Callable[[str], str]) -> None:
        self._explain = explain
        self._shown: dict[T, None] = {}  # By values with only one reading.
        self.doubt: tuple[Place, str, str] | None = None

    def hear(self, choices: Collection[T]) -> None:
        if len(choices) == 1:
            self._shown.update(dict.fromkeys(choices))

    def answer(self, file: str, said: T | None) -> T | None:
        if said or len(self._shown) == 1:
            return said or next(iter(self._shown))
        if self.doubt:
            place, column, text = self.doubt
            mixed = ", and the file has both forms" if self._shown else ""
            raise UnreadableFileError(f"{file}, {place}: {column}: {self._explain(text)}{mixed}.")
        return None


class Survey:
    def __init__(self) -> None:
        self._mark: _Question[Mark] = _Question(amounts.two_readings)
        self._order: _Question[Order] = _Question(times.two_readings)
        self._seen: set[str] = set()

    def hear(self, layout: Layout, place: Place, fields: Fields) -> None:
        for name in layout.kind.amounts:
            text = fields.get(name)
            if type(text) is str and text not in self._seen:
                found = amounts.readings(text)
                self._mark.hear(found)
                if len(set(found.values())) == 1:
                    self._remember(text)
                elif found and not ("," not in text and _has_thousandths(fields)):
                    self._mark.doubt = self._mark.doubt or (place, layout.label(name), text)
        text = fields.get("time")
        if type(text) is str and not text[:4].isdigit():
            likely = times.likely(text)
            self._order.hear(likely)
            if len({times.orders(text)[order] for order in likely}) > 1:
                self._order.doubt = self._order.doubt or (place, layout.label("time"), text)

    def settle(self, file: str, options: Options) -> tuple[Mark | None, Order | None]:
        return self._mark.answer(file, options.mark), self._order.answer(file, options.order)

    def _remember(self, amount: str) -> None:
        if len(self._seen) > 10_000:
            self._seen.clear()
        self._seen.add(amount)


def _has_thousandths(fields: Fields) -> bool:
    """Then 1.250 is simply how the currency is written."""
    try:
        return currency_named(str(fields.get("currency")).upper()[:9]).digits == 3
    except ValueError:
        return False
