"""Cells are compared by value, whatever types a driver, JSON or Markdown gave them."""

import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property
from typing import Literal

from evalrepo.answers.exact import EXACT, bounded, shift
from evalrepo.answers.names import folded
from evalrepo.answers.reader import read_field
from evalrepo.answers.table import NUMERIC, Cell, CellKind, Table
from evalrepo.answers.types import parse_typed
from evalrepo.answers.types.number import FLOAT_NOISE, in_trusted_units, wrong_unit
from evalrepo.answers.values import (
    SCALE_PLACES,
    Asked,
    Number,
    Scale,
    Tolerance,
    Trusted,
    UnreadableValue,
    ValueType,
)

_PERCENT = {"%", "pct", "percent", "percentage"}
_PROPORTION = {"ratio", "rate", "share", "fraction", "margin", "growth", "change"}
_CODE = re.compile(r"0\d+")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True, slots=True)
class Units:
    """`plain.value` is the column's greatest amount. `percent` says what `12%` is there: 12, 0.12 or wrong."""

    plain: Trusted
    percent: Literal["percent", "ratio"] | None


def _amount(amount: Decimal, type: ValueType, unit: str | None = None, scale: Scale | None = None) -> Trusted:
    return Trusted(amount, "", Asked("", type, unit, scale))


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
        return Units(_amount(size, "percent"), "percent")
    signs = {each.unit for each in typed if each.unit}
    plain = _amount(size, "number", signs.pop() if len(signs) == 1 else unit, scale)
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
            meanings[cell] = in_trusted_units(number, _amount(trusted.value, units.percent))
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
            typed[cell] = _amount(amount, "number")
            continue
        try:
            typed[cell] = parse_typed(cell)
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


_IDENTIFIERS = {"id", "identifier", "code", "key", "sku", "zip", "no", "number", "num", "rank"}
_PERIODS = {"year", "yr", "fy", "quarter", "month", "week", "day", "date", "hour"}
_DURING = {"per", "last", "this", "next", "prior", "previous", "current", "to"}  # as in `sales_last_year`
_WORD = re.compile(r"[^\W\d_]+|%")
_YEAR = re.compile(r"\d{4}")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_subtract, _multiply, _fma = EXACT.subtract, EXACT.multiply, EXACT.fma  # called for each cell
_NULL_WORDS = frozenset(("", "null", "none", "n/a", "nan", "-", "–", "—"))
_TRUTH = {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}


@dataclass(frozen=True)
class TableRules:
    tolerance: Tolerance
    keys: tuple[str, ...] | None = None
    locale: str = "en"
    unit: str | None = None
    scale: Scale | None = None
    float_noise: bool = False  # the agent's amounts are a warehouse's floats too


@dataclass(frozen=True)
class Column:
    """A trusted column. A value is None, a Decimal, a moment or folded text; only a measure has a tolerance."""

    name: str
    kind: CellKind
    values: list[Hashable]
    is_measure: bool
    rules: TableRules
    typed: Sequence[Trusted] = ()  # the cells as they were typed, which may say `$` or `%`

    def read(self, table: Table, index: int) -> list[Hashable]:
        """Another table's column, in this one's terms. A table with no kinds was written out in Markdown."""
        kind = table.kinds[index] if table.kinds else None
        cells = {cell for row in table.rows if (cell := row[index]) is not None}
        known: dict[Cell, Hashable] = {None: None}
        if kind is None:
            known |= {cell: None for cell in cells if cell.lower() in self._null_words}
        if self.kind in NUMERIC:
            known |= read_amounts(
                cells - known.keys(), self._units, self.rules.locale, is_number=kind in NUMERIC
            ).items()
        known |= {cell: self._value(cell) for cell in cells if cell not in known}
        return [known[row[index]] for row in table.rows]

    def likeness(self, sample: Table, index: int) -> tuple[int, int]:
        """How many of a few cells are among this column's values, and how many are at least of their sort."""
        values = self.read(sample, index)
        return sum(each in self._distinct for each in values), sum(
            type(each) in self._sorts for each in values
        )

    def window(self, expected: Decimal) -> tuple[Decimal, Decimal]:
        """The least and the greatest amount that is allowed."""
        reach = self._reach(expected)
        return EXACT.subtract(expected, reach), EXACT.add(expected, reach)

    def allows(self, observed: Hashable, expected: Hashable) -> bool:
        if not (self.is_measure and isinstance(observed, Decimal) and isinstance(expected, Decimal)):
            return observed == expected
        return _subtract(observed, expected).copy_abs() <= self._reach(expected)

    def _reach(self, expected: Decimal) -> Decimal:
        size, tolerance = expected.copy_abs(), self.rules.tolerance
        reach = _multiply(tolerance.relative, size)
        if reach < tolerance.absolute:
            reach = tolerance.absolute
        return _fma(FLOAT_NOISE, size, reach) if self.kind == "float" or self.rules.float_noise else reach

    @cached_property
    def _null_words(self) -> frozenset[str]:
        return _NULL_WORDS.difference(self.values)

    @cached_property
    def _distinct(self) -> set[Hashable]:
        return set(self.values)

    @cached_property
    def _sorts(self) -> set[type]:
        return {type(None), *map(type, self._distinct)}

    @cached_property
    def _monthly(self) -> bool:
        return all(each.day == 1 for each in self._distinct if isinstance(each, datetime))

    @cached_property
    def _units(self) -> Units:
        amounts = [each for each in self._distinct if isinstance(each, Decimal)]
        unit, scale = (self.rules.unit, self.rules.scale) if self.is_measure else (None, None)
        return units_of(set(_words(self.name)), amounts, self.typed, unit, scale)

    def _value(self, cell: str) -> Hashable:
        if self.kind in ("date", "timestamp"):
            return _moment(cell) or self._written_day(cell) or folded(cell)
        return _TRUTH.get(cell.lower(), cell) if self.kind == "boolean" else folded(cell)

    def _written_day(self, cell: str) -> datetime | None:
        """In a column of months' first days, `2026-03` and `March 2026` are such a day."""
        if self._monthly and (first := _moment(f"{cell}-01")):
            return first
        names_month = self._monthly and len(parts := cell.split()) == 2 and _YEAR.fullmatch(parts[1])
        asked = Asked("", "date", locale=self.rules.locale)
        day = read_field(f"1 {cell}" if names_month else cell, asked, is_number=False).value
        return _moment(day.isoformat()) if isinstance(day, date) else None


def trusted_columns(table: Table, rules: TableRules) -> list[Column]:
    """Rows that were typed into a file have no kinds."""
    columns = []
    for index, name in enumerate(table.columns):
        cells = [row[index] for row in table.rows]
        present = {cell for cell in cells if cell is not None}
        typed = (
            None
            if table.kinds
            else typed_amounts({cell for cell in present if cell.lower() not in _NULL_WORDS})
        )
        kind: CellKind
        known: Mapping[str, Hashable]
        if typed:
            kind, known = "decimal", in_scale(typed, rules.scale)
        else:
            kind, known = _understood(present, table.kinds[index] if table.kinds else None)
        values = [None if cell is None else known[cell] if cell in known else folded(cell) for cell in cells]
        if rules.keys is None:
            is_key = _names_a_key(name) and all(
                each == each.to_integral_value() for each in values if isinstance(each, Decimal)
            )
        else:
            is_key = plain_name(name) in map(plain_name, rules.keys)
        is_measure = kind in NUMERIC and not is_key
        columns.append(Column(name, kind, values, is_measure, rules, list((typed or {}).values())))
    return columns


def _words(name: str) -> list[str]:
    return _WORD.findall(_CAMEL.sub("_", name).casefold())


def _names_a_key(name: str) -> bool:
    *before, last = _words(name) or [""]
    return last in _IDENTIFIERS or before[:1] == ["id"] or (last in _PERIODS and _DURING.isdisjoint(before))


def plain_name(name: str) -> str:
    """`Net revenue` is `net_revenue`."""
    return "".join(filter(str.isalnum, name.casefold()))


def _understood(cells: set[str], kind: CellKind | None) -> tuple[CellKind, Mapping[str, Hashable]]:
    """The cells that are not text."""
    if kind is not None and kind in NUMERIC:
        return kind, {cell: amount for cell in cells if (amount := bounded(cell)) is not None}
    if cells and all(map(_moment, cells)):  # SQLite keeps dates as text
        return "timestamp", {cell: _moment(cell) for cell in cells}
    if kind is None and cells and {cell.lower() for cell in cells} <= {"true", "false"}:
        return "boolean", {}
    return kind or "text", {}


def _moment(text: str) -> datetime | None:
    """A day is its midnight, and a moment with a zone is in UTC."""
    if not _MOMENT.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
