"""How fine a date is. A month, a quarter or a year is held as its first day."""

from datetime import date
from typing import Literal, NamedTuple

Grain = Literal["day", "month", "quarter", "year"]
GRAINS: tuple[Grain, ...] = ("day", "month", "quarter", "year")
_MONTHS = {"month": 1, "quarter": 3, "year": 12}


def first_day(day: date, grain: Grain) -> date:
    """The first day of the period that holds this day."""
    if grain == "day":
        return day
    return date(day.year, day.month - (day.month - 1) % _MONTHS[grain], 1)


def written(day: date, grain: Grain) -> str:
    """The period that holds this day, as a trusted value is typed."""
    if grain == "quarter":
        return f"{day.year}-Q{(day.month + 2) // 3}"
    return day.isoformat()[: {"day": 10, "month": 7, "year": 4}[grain]]


class Yearless(NamedTuple):
    """A date with no year, in answer to a question about a single year that it does not name."""

    month: int
    day: int
