"""Dates."""

import re
from datetime import date, datetime
from typing import TYPE_CHECKING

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
_DATETIME = _DAY + r"(?:[T ][0-9]{2}:[0-9]{2}.*)?"
_MOMENT = _DAY + r"(?:[T ][0-9]{2}:[0-9]{2}.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LIKE_A_DATE = (
    r"(?i)\d{4}[-/.]\d\d?[-/.]\d\d?(?:[T ].*)?|\d\d?([-/.])\d\d?\1(?:\d\d){1,2}"
    rf"|{_MONTH} \d\d?\w{{0,2}},? \d{{4}}|\d\d?\w{{0,2}}[ -]{_MONTH},?[ -]\d{{4}}"
)


def recognises(given: Given) -> bool:
    return bool(
        re.fullmatch(
            _MOMENT if given.kind else f"{_DAY}|(?i:{_LIKE_A_DATE[4:]})", " ".join(given.cell.split())
        )
    )


def parse(given: Given) -> Trusted:
    words = " ".join(given.cell.split())
    if given.kind and not re.fullmatch(_MOMENT, words):
        raise UnreadableValue(f"the query gave {quoted(words)}, which is not a date", "Cast it to a date.")
    if not given.kind and not re.fullmatch(_DAY, words):
        raise UnreadableValue(
            f"{quoted(words)} is not a date written as year-month-day",
            "Write it like 2026-01-31, where day and month cannot be confused, "
            "or add `type: text` to compare it as typed.",
        )
    moment = _parse_datetime(words)
    if given.type is None and moment.time() != datetime.min.time():
        raise UnreadableValue(
            f"the query gave a time of day, {words}",
            "Add `type: date` to compare the day alone, or `type: text` to compare all of it.",
        )
    refuse_units(given, "date")
    return Trusted(
        moment.date(), moment.date().isoformat(), Asked(given.question, "date", locale=given.locale)
    )


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    from evalrepo.answers.reader import read_field

    return read_field(text, asked, is_number=is_number)


def read_table(table: Table, asked: Asked) -> Reading:
    return NOTHING if table.only_cell is None else read_value(table.only_cell, asked, is_number=False)


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    return NOTHING


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    from evalrepo.answers.reader import read_answer

    return read_answer(answer.text, asked)


def compare(observed: date, trusted: Trusted) -> Match:
    days = (observed - trusted.value).days
    return Match("wrong_value" if days else None, observed.isoformat(), str(days))


def follow_up(asked: Asked) -> str:
    return "Please give your final answer as one single value, with nothing else."


def _parse_datetime(words: str) -> datetime:
    try:
        return datetime.fromisoformat(words)
    except ValueError as error:
        raise UnreadableValue(
            f"{quoted(words)} is not a date: {error}", "Write a real day as year-month-day, like 2026-01-31."
        ) from None
