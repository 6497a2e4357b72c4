"""A scale or a percent sign that stands in a heading, as in `Sales ($M)`, belongs to the numbers under it."""

import re
from dataclasses import replace

from evalrepo.values.exact import shift
from evalrepo.values.reader.mention import Mention, any_of
from evalrepo.values.reader.question import Question
from evalrepo.values.types import Number
from evalrepo.values.units import CODES, SCALE_WORDS, SIGNS

_PLACES = SCALE_WORDS | {"000": 3, "000s": 3, "mrd": 9, "tsd": 3}
_MONEY = any_of([*SIGNS, *CODES])
# Most single letters are a scale only beside a currency: `(m)` is metres, and `(B)` names a line.
_SCALE = rf"(?ai:{any_of(word for word in _PLACES if len(word) > 1)})\b|[KM]\b|(?<=[$€£])[kmbB]\b"
UNIT = re.compile(
    rf"(?:\((?:\w+ )??(?:[Ii]n )?|\b[Ii]n |, (?={_MONEY})|(?=[$€£][A-Za-z]))"
    rf"(?:(?P<percent>%)|(?:(?P<money>{_MONEY}),? ?(?:in )?)?['’]?(?P<scale>{_SCALE})\.?"
    rf"(?: ?(?:of )?(?P<money_after>{_MONEY})| of [\w. ]{{0,12}}dollars)?)"
    r"(?:, except[^()|\n]{0,60})?(?:\)|(?=[ *]*(?:[:|]|$)))"
)
_LABEL = re.compile(rf"{UNIT.pattern} ?:\s*")
_REACH = 120


def with_heading(mention: Mention, text: str, question: Question) -> Mention:
    """The mention in the unit that its label declares, unless it has one of its own."""
    number = mention.value
    if not isinstance(number, Number) or number.scaled or number.percent:
        return mention
    if ":" not in text[max(0, mention.start - 4) : mention.start]:
        return mention
    labels = _LABEL.finditer(text, max(0, mention.start - _REACH), mention.start)
    label = next((each for each in labels if each.end() == mention.start), None)
    if label is None:
        return mention
    if label["percent"]:
        return mention if number.currency else replace(mention, value=replace(number, percent=True))
    money = label["money"] or label["money_after"]
    if question.kind in ("percent", "year") or question.asked.type == "ratio":
        return mention
    if money and question.kind == "count":
        return mention
    amount = shift(number.amount, _PLACES[label["scale"].lower()])
    return replace(mention, value=Number(amount, False, number.currency or SIGNS.get(money, money), True))
