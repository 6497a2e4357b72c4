"""Put a number into the unit that its label or its column declares."""

import re
from dataclasses import replace

from evalrepo.answers.exact import shift
from evalrepo.answers.language.patterns import lazy
from evalrepo.answers.language.units import (
    CURRENCY,
    HEADING_LENGTH,
    PLACES,
    UNIT,
    declared_currency,
)
from evalrepo.answers.numbers.mention import Mention
from evalrepo.answers.numbers.question import Question
from evalrepo.answers.values import SIGNS, Number

_LABEL = lazy(rf"{UNIT} ?:\s*")
_CURRENCY_LABEL = lazy(rf"(?:{CURRENCY}) *(?:\([^()\n]{{0,30}}\) ?)?:\s*\Z")
_TRAILING_UNIT = lazy(",? " + UNIT.replace("[:|]|$", "[.,;\\n]|$"))
_MAY_TRAIL = re.compile(r",? (?:[(,$€£]|[Ii]n )")  # a quick test that spares most numbers that pattern
_REACH = 120


def with_heading(mention: Mention, text: str, question: Question) -> Mention:
    """The mention in the unit that its label or the words after it declare, unless it has one of its own."""
    number = mention.value
    if not isinstance(number, Number) or number.percent:
        return mention
    if ":" in text[max(0, mention.start - 4) : mention.start] and (
        named := _CURRENCY_LABEL().search(text, max(0, mention.start - _REACH), mention.start)
    ):
        number = _in_currency(number, declared_currency(named[0]), question)
        mention = replace(mention, value=number)
    if number.scaled:
        return mention
    label = None
    if _MAY_TRAIL.match(text, mention.end):
        label = _TRAILING_UNIT().match(text, mention.end, mention.end + _REACH)
    if label is None and ":" in text[max(0, mention.start - 4) : mention.start]:
        labels = _LABEL().finditer(text, max(0, mention.start - _REACH), mention.start)
        label = next((each for each in labels if each.end() == mention.start), None)
    return replace(mention, value=_in_unit(number, label, question)) if label else mention


def in_unit_of_heading(number: Number, heading: str, question: Question) -> Number:
    """A cell's number in the unit that its column declares, unless it has one of its own."""
    number = _in_currency(number, declared_currency(heading), question)
    unit = re.search(UNIT, heading.strip()[:HEADING_LENGTH])
    return _in_unit(number, unit, question) if unit and not (number.scaled or number.percent) else number


def _in_currency(number: Number, currency: str | None, question: Question) -> Number:
    is_money = question.kind not in ("percent", "year", "count") and question.asked.type != "ratio"
    return (
        replace(number, currency=number.currency or currency) if is_money and not number.percent else number
    )


def _in_unit(number: Number, unit: re.Match[str], question: Question) -> Number:
    if unit["percent"]:
        return number if number.currency else replace(number, percent=True)
    money = unit["money"] or unit["money_after"]
    if question.kind in ("percent", "year") or question.asked.type == "ratio":
        return number
    if money and question.kind == "count":
        return number
    amount = shift(number.amount, PLACES[unit["scale"].lower()])
    return Number(amount, False, number.currency or SIGNS.get(money, money), True)
