"""The numbers of one column, in the trusted column's units."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from evalrepo.values.compare import in_trusted_units, wrong_unit
from evalrepo.values.exact import bounded, shift
from evalrepo.values.reader import read_field
from evalrepo.values.trusted import UnreadableValue, trusted_from_text
from evalrepo.values.types import Asked, Number, Scale, Trusted
from evalrepo.values.units import SCALE_PLACES

_PERCENT = {"%", "pct", "percent", "percentage"}
_PROPORTION = {"ratio", "rate", "share", "fraction", "margin", "growth", "change"}
_CODE = re.compile(r"0\d+")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True, slots=True)
class Units:
    """`plain.value` is the column's greatest amount. `percent` says what `12%` is there: 12, 0.12 or wrong."""

    plain: Trusted
    percent: Literal["percent", "ratio"] | None


def units_of(
    words: set[str],
    amounts: Collection[Decimal],
    typed: Collection[Trusted],
    unit: str | None,
    scale: Scale | None,
) -> Units:
    """From the words of a column's name, its amounts, and any signs that were typed with them."""
    size, types = greatest(amounts), {each.type for each in typed}
    if "percent" in types or words & _PERCENT:
        return Units(Trusted(size, "percent"), "percent")
    signs = {each.unit for each in typed if each.unit}
    plain = Trusted(size, "number", signs.pop() if len(signs) == 1 else unit, scale)
    if "currency" in types or ((unit or scale) and not words & _PROPORTION):
        return Units(plain, None)
    # A warehouse does not say whether 12% would be 12 or 0.12. Fractions mostly lie within ±1.
    small = sum(each.copy_abs() <= 1 for each in amounts) * 2 > len(amounts)
    return Units(plain, "ratio" if small or "ratio" in words else "percent")


def read_amounts(cells: Collection[str], units: Units, locale: str, *, is_number: bool) -> dict[str, Decimal]:
    """Those cells that hold a number in the right unit."""
    trusted = units.plain
    if is_number and not trusted.scale:
        return {cell: amount for cell in cells if (amount := bounded(cell)) is not None}
    asked = Asked("", "number", trusted.unit, trusted.scale, locale)
    meanings = {}
    for cell in cells:
        number = read_field(cell, asked, is_number=is_number).value
        if not isinstance(number, Number):
            continue
        if number.percent and units.percent:
            meanings[cell] = in_trusted_units(number, Trusted(trusted.value, units.percent))
        elif not (number.percent or wrong_unit(number, trusted)):
            meanings[cell] = in_trusted_units(number, trusted)
    # Bare numbers are in the scale, or written in full: the whole column one way or the other.
    assert isinstance(trusted.value, Decimal)
    size = trusted.value.adjusted()
    way = min(
        (0, -1), key=lambda way: abs(greatest([each[way] for each in meanings.values()]).adjusted() - size)
    )
    return {cell: each[way] for cell, each in meanings.items()}


def typed_amounts(cells: Collection[str]) -> dict[str, Trusted] | None:
    """Cells that were typed into a file, if all are numbers. With a leading zero, `0042` is a code."""
    typed = {}
    for cell in cells:
        if _CODE.fullmatch(cell):
            return None
        if _PLAIN.fullmatch(cell) and (amount := bounded(cell)) is not None:
            typed[cell] = Trusted(amount, "number")
            continue
        try:
            typed[cell] = trusted_from_text(cell, None, None, None)
        except UnreadableValue:
            return None
        if not isinstance(typed[cell].value, Decimal):
            return None
    return typed or None


def in_scale(typed: Mapping[str, Trusted], scale: Scale | None) -> dict[str, Decimal]:
    """A typed cell may have a scale word of its own."""
    places = SCALE_PLACES[scale] if scale else 0
    return {
        cell: shift(each.value, SCALE_PLACES[each.scale] - places) if each.scale else each.value
        for cell, each in typed.items()
        if isinstance(each.value, Decimal)
    }


def greatest(amounts: Collection[Decimal]) -> Decimal:
    return max(map(Decimal.copy_abs, amounts), default=Decimal(0))
