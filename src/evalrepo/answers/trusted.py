"""The trusted value, from what an analyst typed or from a warehouse's cell."""

import re
from datetime import date, datetime
from decimal import Decimal

from evalrepo import limits
from evalrepo.answers.exact import bounded, plain, shift
from evalrepo.answers.table import CellKind
from evalrepo.answers.values import (
    CODES,
    SCALE_WORDS,
    SIGNS,
    Number,
    Scale,
    Trusted,
    ValueType,
    same_currency,
)

_WHOLE_NUMBER = re.compile(r"[1-9][0-9]{0,17}")
# Left as text: `re` compiles and keeps each one when it is first needed.
_MONEY = "|".join(map(re.escape, SIGNS)) + "|[A-Z]{3}"
_NUMBER = (
    rf"(?P<sign>[-+−–])? ?(?P<open>\()?(?P<before>{_MONEY})? ?(?P<inner_open>\()?(?P<inner_sign>[-+−–])?"
    r"(?P<digits>(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[1-9][0-9]*|0|(?=\.[0-9]))(?:\.[0-9]+)?"
    r"(?:[eE][-+]?[0-9]+)?)(?P<inner_close>\))?"
    rf"(?: ?(?P<percent>%)|(?: ?(?P<scale>(?i:{'|'.join(SCALE_WORDS)})))?(?: ?(?P<after>{_MONEY}))?)"
    r"(?P<close>\))?"
)
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_DATETIME = _DAY + r"(?:[T ][0-9]{2}:[0-9]{2}.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_LIKE_A_DATE = (
    r"(?i)\d{4}[-/.]\d\d?[-/.]\d\d?(?:[T ].*)?|\d\d?([-/.])\d\d?\1(?:\d\d){1,2}"
    rf"|{_MONTH} \d\d?\w{{0,2}},? \d{{4}}|\d\d?\w{{0,2}}[ -]{_MONTH},?[ -]\d{{4}}"
)
_LIKE_A_NUMBER = rf"[-+−–(~≈<>=. ]*(?:{'|'.join([*map(re.escape, SIGNS), *CODES])})?[-+−–(. ]*\d"
_OR_TEXT = "or add `type: text` to compare it as typed."


class UnreadableValue(ValueError):
    """The value cannot be trusted as it stands. The caller knows where it came from."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message)
        self.fix = fix


def trusted_from_text(text: str, type: ValueType | None, unit: str | None, scale: Scale | None) -> Trusted:
    """Read `value:`. Separators are always the English ones, whatever the locale of the answers."""
    if type in (None, "count") and not (unit or scale) and _WHOLE_NUMBER.fullmatch(text):
        return Trusted(Decimal(text), type or "number")  # the commonest case, and it is read several times
    words = " ".join(text.split())
    if not words:
        raise UnreadableValue("the value is empty", "Write the trusted answer, such as `value: 412`.")
    if type == "text":
        return _date_or_text(text, "text", type, unit, scale)
    if re.fullmatch(_DAY, words):
        return _date_or_text(_parse_datetime(words).date(), "date", type, unit, scale)
    if type != "date" and (number := _parse_number(words, unit)):
        return _from_number(number, words, type, unit, scale)
    if type == "date" or re.fullmatch(_LIKE_A_DATE, words):
        raise UnreadableValue(
            f"{_quoted(words)} is not a date written as year-month-day",
            f"Write it like 2026-01-31, where day and month cannot be confused, {_OR_TEXT}",
        )
    if type or unit or scale or re.match(_LIKE_A_NUMBER, words[: limits.NUMBER_DIGITS]):
        raise _not_a_number_error(words)
    return Trusted(text, "text")


def trusted_from_cell(
    cell: str, kind: CellKind, type: ValueType | None, unit: str | None, scale: Scale | None
) -> Trusted:
    """Read the one cell that a reference query gave."""
    if type == "text":
        return _date_or_text(cell, "text", type, unit, scale)
    if re.fullmatch(_DATETIME, cell):
        moment = _parse_datetime(cell)
        if type is None and moment.time() != datetime.min.time():
            raise UnreadableValue(
                f"the query gave a time of day, {cell}",
                "Add `type: date` to compare the day alone, or `type: text` to compare all of it.",
            )
        return _date_or_text(moment.date(), "date", type, unit, scale)
    if type == "date":
        raise UnreadableValue(f"the query gave {_quoted(cell)}, which is not a date", "Cast it to a date.")
    if kind in ("integer", "decimal", "float"):
        amount = bounded(cell)
        if amount is None:
            raise UnreadableValue(
                f"the query gave {_quoted(cell)}, not a finite number of up to {limits.NUMBER_DIGITS} digits",
                "Look for a division by zero or an overflow in the query.",
            )
        trusted = _from_number(Number(amount), cell, type, unit, scale)
        return Trusted(amount, trusted.type, trusted.unit, scale, from_float=kind == "float")
    return trusted_from_text(cell, type, unit, scale) if type or unit or scale else Trusted(cell, "text")


def trusted_text(trusted: Trusted) -> str:
    """A decimal string with every digit, an ISO date, or the text as typed."""
    return plain(trusted.value) if isinstance(trusted.value, Decimal) else str(trusted.value)


def _parse_number(words: str, unit: str | None) -> Number | None:
    found = re.fullmatch(_NUMBER, words)
    if not found:
        return None
    opened = [found[name] for name in ("open", "inner_open") if found[name]]
    closed = [found[name] for name in ("close", "inner_close") if found[name]]
    signs = [found[name] for name in ("sign", "inner_sign") if found[name]] + opened
    marks = [SIGNS.get(found[name], found[name]) for name in ("before", "after") if found[name]]
    if len(opened) != len(closed) or len(signs) > 1 or (marks and not same_currency(marks[0], marks[-1])):
        return None
    if any(mark not in CODES and mark not in SIGNS and mark != unit for mark in marks):
        return None
    amount = bounded(found["digits"].replace(",", ""))
    if amount is None:
        raise UnreadableValue(f"the number has more than {limits.NUMBER_DIGITS} digits")
    amount = shift(amount, SCALE_WORDS.get((found["scale"] or "").lower(), 0))
    return Number(
        amount if signs in ([], ["+"]) else amount.copy_negate(),
        percent=bool(found["percent"]),
        currency=max(marks, key=len, default=None),
        scaled=bool(found["scale"]),
    )


def _from_number(
    number: Number, words: str, type: ValueType | None, unit: str | None, scale: Scale | None
) -> Trusted:
    if unit and number.currency and not same_currency(unit, number.currency):
        raise _contradiction(_quoted(words), f"`unit: {unit}`")
    if scale and number.scaled:
        raise UnreadableValue(
            f"{_quoted(words)} has a scale of its own, beside `scale: {scale}`",
            f"Write the bare number of {scale}, or remove `scale`.",
        )
    currency = unit or number.currency
    money = f"`unit: {unit}`" if unit else f"the currency in {_quoted(words)}"
    if number.percent and currency:
        raise _contradiction(f"the percent in {_quoted(words)}", money)
    type = type or ("percent" if number.percent else "currency" if currency else "number")
    if type == "table" or (number.percent and type in ("count", "currency")):
        raise _contradiction(_quoted(words), f"`type: {type}`")
    if currency and type not in ("currency", "number"):
        raise _contradiction(money, f"`type: {type}`")
    if scale and (number.percent or type in ("percent", "ratio")):
        raise _contradiction(f"`scale: {scale}`", "a percent or a ratio")
    if type == "count" and not scale and number.amount != number.amount.to_integral_value():
        raise UnreadableValue(
            f"a count is a whole number, and {_quoted(words)} is not", "Use `type: number`."
        )
    amount = shift(number.amount, -2) if number.percent and type == "ratio" else number.amount
    return Trusted(amount, type, currency, scale)


def _date_or_text(
    value: date | str, own_type: ValueType, type: ValueType | None, unit: str | None, scale: Scale | None
) -> Trusted:
    for key, given in (("type", None if type == own_type else type), ("unit", unit), ("scale", scale)):
        if given:
            raise _contradiction(f"the {own_type} {_quoted(str(value))}", f"`{key}: {given}`")
    return Trusted(value, own_type)


def _parse_datetime(words: str) -> datetime:
    try:
        return datetime.fromisoformat(words)
    except ValueError as error:
        raise UnreadableValue(
            f"{_quoted(words)} is not a date: {error}", "Write a real day as year-month-day, like 2026-01-31."
        ) from None


def _not_a_number_error(words: str) -> UnreadableValue:
    shown = _quoted(words)
    if re.fullmatch(r"[-+]?0\d+(?:\.\d+)?", words):
        return UnreadableValue(f"{shown} has leading zeros", f"Remove them if it is a number, {_OR_TEXT}")
    if re.fullmatch(r"[^\d.,]*\d+(?:[. ']\d{3})*,\d+[^\d.,]*", words):
        english = re.sub(r"(?<=\d)[. '](?=\d)", "", words).replace(",", ".")
        return UnreadableValue(
            f"{shown} has a comma that does not mark thousands",
            f"Write decimals with a point, as in {_quoted(english)}, {_OR_TEXT}",
        )
    return UnreadableValue(
        f"{shown} is not a number", f"Write it like 412, 1,250.50, $1.2M or 10%, {_OR_TEXT}"
    )


def _contradiction(one: str, other: str) -> UnreadableValue:
    return UnreadableValue(f"{one} does not go with {other}", "Change or remove one of the two.")


def _quoted(words: str) -> str:
    return repr(words if len(words) <= 40 else words[:40] + "…")
