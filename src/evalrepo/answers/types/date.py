"""Dates: a day, a month, a quarter or a year, compared at the trusted value's own grain."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime
from typing import TYPE_CHECKING, cast

from evalrepo.answers.dates.grain import Grain, Yearless, first_day, written
from evalrepo.answers.table import Table
from evalrepo.answers.values import (
    NOTHING,
    Asked,
    Given,
    Match,
    Reading,
    Trusted,
    UnreadableValue,
    quoted,
    refuse_units,
)

if TYPE_CHECKING:
    from evalrepo.answers.answer import Answer

SINGLE = True
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_MOMENT = _DAY + r"(?:[T ][0-9]{2}:[0-9]{2}.*)?"
_MONTH_OR_QUARTER = r"(?P<year>[12][0-9]{3})-(?:(?P<month>0[1-9]|1[0-2])|[Qq](?P<quarter>[1-4]))"
# `extract(year from ...)` gives a float in some warehouses.
_YEAR = r"([12][0-9]{3})(?:\.0+)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LIKE_A_DAY = (
    r"(?i)\d{4}[-/.]\d\d?[-/.]\d\d?(?:[T ].*)?|\d\d?([-/.])\d\d?\1(?:\d\d){1,2}"
    rf"|{_MONTH} \d\d?\w{{0,2}},? \d{{4}}|\d\d?\w{{0,2}}[ -]{_MONTH},?[ -]\d{{4}}"
)
_ASKS_FOR = (
    r"\b(?:(?:which|what) (?:calendar |fiscal |single )?|(?:which|what|when) (?:is|was) (?:our|the) "
    r"(?:(?:\w+est|best|worst|peak|top|first|most \w+)(?:[- ]\w+)?) )(month|quarter|year)\b(?![-'’])"
)


def recognises(given: Given) -> bool:
    words = " ".join(given.cell.split())
    if re.fullmatch(_MONTH_OR_QUARTER, words):
        return True
    return bool(re.fullmatch(_MOMENT if given.kind else _LIKE_A_DAY, words))


def parse(given: Given) -> Trusted:
    """The value is the period's first day, and `Asked.detail` its grain."""
    words = " ".join(given.cell.split())
    grain: Grain
    if found := re.fullmatch(_MONTH_OR_QUARTER, words):
        grain = "month" if found["month"] else "quarter"
        start = date(int(found["year"]), int(found["month"] or 3 * int(found["quarter"]) - 2), 1)
    elif found := re.fullmatch(_YEAR, words):
        grain, start = "year", date(int(found[1]), 1, 1)
    else:
        start = _parse_day(words, given)
        grain = _grain_asked_for(start, given.question) if given.kind else "day"
    refuse_units(given, "date")
    asked = Asked(given.question, "date", locale=given.locale, detail=grain)
    return Trusted(start, written(start, grain), asked, rules=tuple(_tied(given, grain)))


def _tied(given: Given, grain: Grain) -> Iterator[date]:
    """The periods that tie with the trusted one at the query's LIMIT."""
    for row in given.tied.rows if given.tied else ():
        with suppress(UnreadableValue):  # a NULL is no date
            other = replace(given, rows=replace(given.rows, rows=(row,)), type="date", tied=None)
            yield first_day(parse(other).value, grain)


def _parse_day(words: str, given: Given) -> date:
    if given.kind and not re.fullmatch(_MOMENT, words):
        raise UnreadableValue(f"the query gave {quoted(words)}, which is not a date", "Cast it to a date.")
    if not given.kind and not re.fullmatch(_DAY, words):
        raise UnreadableValue(
            f"{quoted(words)} is not a date written as year-month-day",
            "Write it like 2026-01-31, where day and month cannot be confused, or like 2026-01 or 2026-Q1, "
            "or add `type: text` to compare it as typed.",
        )
    try:
        moment = datetime.fromisoformat(words)
    except ValueError as error:
        raise UnreadableValue(
            f"{quoted(words)} is not a date: {error}", "Write a real day as year-month-day, like 2026-01-31."
        ) from None
    if given.type is None and moment.time() != datetime.min.time():
        raise UnreadableValue(
            f"the query gave a time of day, {words}",
            "Add `type: date` to compare the day alone, or `type: text` to compare all of it.",
        )
    return moment.date()


def _grain_asked_for(day: date, question: str) -> Grain:
    """A query names a month by its first day, as `date_trunc` does."""
    found = re.search(_ASKS_FOR, question.lower())
    if not found or re.search(r"(?i)\b(?:which|what|and) (?:day|date)\b", question):
        return "day"
    grain = cast(Grain, found[1])
    return grain if first_day(day, grain) == day else "day"


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    from evalrepo.answers.dates.choice import read

    if is_number and asked.detail != "year":
        return NOTHING
    return read(text.removesuffix(".0"), asked)


def read_table(table: Table, asked: Asked) -> Reading:
    return NOTHING if table.only_cell is None else read_value(table.only_cell, asked, is_number=False)


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    """Nothing: reports put every kind of date in bold, so a mark only adds to a date's weight in its sentence."""
    return NOTHING


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    return read_value(answer.text, asked, is_number=False)


def compare(observed: date | Yearless, trusted: Trusted) -> Match:
    matches = [_compare(observed, each, trusted.asked.detail) for each in (trusted.value, *trusted.rules)]
    return next((each for each in matches if not each.failure), matches[0])


def _compare(observed: date | Yearless, wanted: date, grain: Grain) -> Match:
    if isinstance(observed, Yearless):
        leap = first_day(date(2000, *observed), grain)
        same = (leap.month, leap.day) == (wanted.month, wanted.day)
        return Match(None if same else "wrong_value", written(leap, grain).replace("2000", "????"))
    days = (first_day(observed, grain) - wanted).days
    return Match("wrong_value" if days else None, written(observed, grain), str(days))


def follow_up(asked: Asked) -> str:
    what = {"day": "date, with its year", "year": "year"}.get(asked.detail, f"{asked.detail}, with its year")
    return f"Please give your final answer as one single {what}, and nothing else."
