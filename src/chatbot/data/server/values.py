"""The values that a driver would refuse or give as text: money, and dates that are on no calendar."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

from chatbot.common.text import count, listed

_MOST_NAMED = 3


class _NoDate(str):
    """A date such as `infinity` or `0000-00-00`, as the server wrote it."""


class Rows:
    """Takes the dates that are on no calendar out of a result's rows, and counts them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = list(names)
        self._no_dates: defaultdict[str, Counter[str]] = defaultdict(Counter)

    def cleaned(self, rows: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
        return [self._cleaned(row) if _NoDate in map(type, row) else row for row in rows]

    @property
    def notes(self) -> list[str]:
        return [
            f"{name!r} has {count(texts.total(), 'date')} that no calendar has "
            f"({listed(list(texts), _MOST_NAMED)}), taken as missing."
            for name, texts in self._no_dates.items()
        ]

    def _cleaned(self, row: Sequence[Any]) -> list[Any]:
        for name, value in zip(self._names, row, strict=True):
            if isinstance(value, _NoDate):
                self._no_dates[name][value] += 1
        return [None if isinstance(value, _NoDate) else value for value in row]


def adapt_mysql(driver: Any) -> None:
    from pymysql.constants import FIELD_TYPE

    def marking(decode: Callable[[str], Any]) -> Callable[[str], Any]:
        return lambda text: _NoDate(value) if isinstance(value := decode(text), str) else value

    for kind in (FIELD_TYPE.DATE, FIELD_TYPE.DATETIME, FIELD_TYPE.TIMESTAMP):
        driver.decoders[kind] = marking(driver.decoders[kind])


def adapt_postgresql(driver: Any, decimals_of_money: int) -> None:
    from psycopg.adapt import Loader
    from psycopg.pq import Format

    class Money(Loader):
        def load(self, data: Any) -> Decimal:
            """Its signs and marks are those of the server's locale, so only its digits are read."""
            sign = "-" if re.search(rb"[-(]", data) else ""
            return Decimal(sign + re.sub(rb"\D", b"", data).decode()).scaleb(-decimals_of_money)

    adapters = driver.adapters
    adapters.register_loader("money", Money)
    for name in ("date", "timestamp", "timestamptz"):
        adapters.register_loader(name, _marking(adapters.get_loader(adapters.types[name].oid, Format.TEXT)))


def _marking(usual: Any) -> Any:
    """A loader of dates that marks those which psycopg's `usual` one refuses."""
    from psycopg import DataError
    from psycopg.adapt import Loader

    class Dates(Loader):
        def __init__(self, oid: int, context: Any = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context)

        def load(self, data: Any) -> Any:
            try:
                return self._usual.load(data)
            except DataError:
                return _NoDate(bytes(data).decode())

    return Dates
