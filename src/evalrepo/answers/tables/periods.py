"""Row labels that name a period, however it is written: `2026-01-01`, "Jan 2026", "Q1" or "Mon"."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from evalrepo.answers.locales import notation

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_ORDINALS = ("first", "second", "third", "fourth")
_YEAR = r"(?:19|20)\d\d"


class Period(NamedTuple):
    """A day, month, quarter, weekday or year. `year` is None where it goes unsaid."""

    grain: str
    year: int | None
    number: int = 0  # of the month, the quarter or the weekday
    day: int = 0


@cache
def _pattern(locale: str) -> re.Pattern[str]:
    month = "|".join(map(re.escape, sorted(notation(locale).months, key=len, reverse=True)))
    return re.compile(
        rf"""(?<![\w$€£.,])(?:
          (?P<iso_year>{_YEAR})[-/](?P<iso_month>0[1-9]|1[0-2])(?:[-/](?P<iso_day>\d\d))?
        | (?:(?:FY\ ?)?(?P<year_before>{_YEAR})[-\ ]?)?
          (?: Q(?P<quarter>[1-4]) | (?P<ordinal>{"|".join(_ORDINALS)})\ quarter
            | (?:(?P<day_before>[0-3]?\d)(?:st|nd|rd|th|\.)?\ )?(?!(?-i:may)\b)(?P<month>{month})
              (?(day_before)|(?:\.?\ (?P<day_after>[0-3]?\d)(?:st|nd|rd|th)?(?![\w%]|[.,]\d))?) )
          (?:\.?,?[-\ ](?:of\ |FY\ ?)?(?P<year_after>{_YEAR})|[-\ ]?(?:['’]|FY|(?<=-))(?P<short_year>\d\d))?
        | (?P<weekday>{"|".join(_WEEKDAYS)})(?:s|rs?|(?:s|nes|rs|ur)?days?)?
        | (?:FY\ ?)?(?P<year>{_YEAR})
        )(?![\w%]|[.,]\d)""",
        re.IGNORECASE | re.VERBOSE,
    )


def find_periods(text: str, locale: str = "en", *, days: bool = True) -> Iterator[tuple[Period, int, int]]:
    """Each period with its span. Without `days`, the 12 in "March 12" is left for a figure."""
    for found in _pattern(locale).finditer(text):
        period = _period(found, locale)
        if period.grain == "day" and not days and found["month"] and period.year is None:
            yield Period("month", None, period.number), *found.span("month")
        else:
            yield period, *found.span()


def parse_period(text: str, locale: str) -> Period | None:
    found = _pattern(locale).fullmatch(text.strip().removesuffix("."))
    return _period(found, locale) if found else None


def other_period(text: str, question: str) -> bool:
    """Whether a text names a year, a quarter or a month, and the question only others of that sort."""
    if not (said := _parts(text)):
        return False
    return any(grain in said and said[grain].isdisjoint(asked) for grain, asked in _parts(question).items())


def _parts(text: str) -> dict[str, set[int]]:
    parts = defaultdict(set)
    for period, _, _ in find_periods(text):
        if period.year:
            parts["year"].add(period.year)
        if period.grain in ("month", "quarter"):
            parts[period.grain].add(period.number)
    return parts


def _period(found: re.Match[str], locale: str) -> Period:
    written = found["iso_year"] or found["year_before"] or found["year_after"] or found["year"]
    year = int(written) if written else 2000 + int(found["short_year"]) if found["short_year"] else None
    if found["weekday"]:
        return Period("weekday", None, _WEEKDAYS.index(found[0].casefold()[:3]))
    if found["quarter"] or found["ordinal"]:
        return Period(
            "quarter", year, int(found["quarter"] or _ORDINALS.index(found["ordinal"].casefold()) + 1)
        )
    if found["year"]:
        return Period("year", year)
    month = int(found["iso_month"] or notation(locale).months.get(found["month"].lower(), 0))
    day = int(found["iso_day"] or found["day_before"] or found["day_after"] or 0)
    return Period("day" if day else "month", year, month, day)


class Periods:
    """A column's labels, by the periods that they stand for. It is empty unless every label is one."""

    def __init__(self, labels: Iterable[Hashable], name: str, locale: str) -> None:
        self._labels: dict[Period, set[Hashable]] = defaultdict(set)
        self._locale = locale
        periods = {}
        for label in labels:
            if label is not None:
                if (period := self._of_label(label, name.casefold())) is None:
                    return
                periods[label] = period
        self._is_dated = any(each.year for each in periods.values())
        # A warehouse gives a month, a quarter or a year as its first day.
        monthly = all(each.grain == "month" or each.day == 1 for each in periods.values())
        quarterly = monthly and all(each.number % 3 == 1 for each in periods.values())
        yearly = monthly and all(each.number == 1 for each in periods.values())
        for label, period in periods.items():
            spellings = [period]
            if monthly:
                spellings += [
                    Period("month", period.year, period.number),
                    period._replace(grain="day", day=1),
                ]
            if quarterly and period.day:
                spellings.append(Period("quarter", period.year, period.number // 3 + 1))
            if yearly and period.day:
                spellings.append(Period("year", period.year))
            for each in spellings:
                self._labels[each].add(label)
                self._labels[each._replace(year=None)].add(label)
        self.has_days = not monthly

    def __bool__(self) -> bool:
        return bool(self._labels)

    def label(self, period: Period | None) -> Hashable:
        """The only label that stands for the period, or None."""
        if not (period and self):
            return None
        labels = self._labels.get(period if self._is_dated else period._replace(year=None), set())
        return next(iter(labels)) if len(labels) == 1 else None

    def _of_label(self, label: Hashable, name: str) -> Period | None:
        if isinstance(label, datetime):
            return None if label.hour or label.minute else Period("day", label.year, label.month, label.day)
        for grain, last in (("month", 12), ("quarter", 4)):
            if isinstance(label, Decimal | str) and grain in name and str(label).isdecimal():
                return Period(grain, None, int(label)) if 1 <= Decimal(label) <= last else None
        # A label's key has lost its hyphens and its capitals.
        text = re.sub(rf"^({_YEAR}) (?=\d\d$)", r"\1-", str(label)).title()
        return parse_period(text, self._locale)
