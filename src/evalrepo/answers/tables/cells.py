"""Cells are compared by value, whatever types a driver, JSON or Markdown gave them."""

import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache, cached_property
from typing import Literal

from evalrepo.answers.exact import EXACT, bounded, shift
from evalrepo.answers.language.names import folded, name_key
from evalrepo.answers.numbers.reading import read_field
from evalrepo.answers.table import NUMERIC, Cell, CellKind, Table
from evalrepo.answers.tables.headings import (
    AVERAGED,
    IDENTIFIERS,
    MONEY,
    PERCENT,
    PROPORTION,
    HeadingUnit,
    heading_unit,
    name_parts,
    plain_name,
    stems,
)
from evalrepo.answers.tables.nested import is_nested, nested_value
from evalrepo.answers.tables.periods import Periods, parse_period
from evalrepo.answers.types import date as date_type
from evalrepo.answers.types import parse_typed
from evalrepo.answers.types.number import FLOAT_NOISE, in_trusted_units, wrong_unit
from evalrepo.answers.values import (
    EXACTLY,
    SCALE_PLACES,
    SIGNS,
    Asked,
    Number,
    Scale,
    Tolerance,
    Trusted,
    UnreadableValue,
    ValueType,
)

_CODE = re.compile(r"0\d+")
_SIMPLE = re.compile(r"([$€£]?)([1-9][0-9]{0,2}(?:(?:,[0-9]{3}){1,4}|[0-9]{0,12})(?:\.[0-9]{1,9})?)(%?)")
_PLAIN = re.compile(r"-?\d+(\.\d+)?")


@dataclass(frozen=True, slots=True)
class Units:
    """`plain.value` is the column's greatest amount. `percent` says what `12%` is there: 12, 0.12 or wrong."""

    plain: Trusted
    percent: Literal["percent", "ratio"] | None


def _amount(amount: Decimal, type: ValueType, unit: str | None = None, scale: Scale | None = None) -> Trusted:
    return Trusted(amount, "", Asked("", type, unit, scale))


def units_of(
    words: frozenset[str],
    amounts: Collection[Decimal],
    typed: Collection[Trusted],
    unit: str | None,
    scale: Scale | None,
) -> Units:
    """From the words of a column's name, its amounts, and any signs that were typed with them."""
    size, types = greatest(amounts), {each.type for each in typed}
    if "percent" in types or words & PERCENT:
        return Units(_amount(size, "percent"), "percent")
    signs = {each.unit for each in typed if each.unit}
    plain = _amount(size, "number", signs.pop() if len(signs) == 1 else unit, scale)
    if "currency" in types or ((unit or scale) and not words & PROPORTION):
        return Units(plain, None)
    # A warehouse does not say whether 12% would be 12 or 0.12. Fractions mostly lie within ±1.
    small = sum(each.copy_abs() <= 1 for each in amounts) * 2 > len(amounts)
    return Units(plain, "ratio" if small or ("ratio" in words and size < 10) else "percent")


def read_amounts(
    cells: Collection[str], units: Units, heading: HeadingUnit, rules: "TableRules", *, is_number: bool
) -> dict[str, Decimal]:
    """Those cells that hold a number in the right unit. The heading's unit holds where a cell has none."""
    trusted = units.plain
    if is_number and not (trusted.scale or any(heading)):
        return {cell: amount for cell in cells if (amount := bounded(cell)) is not None}
    asked = Asked("", "number", trusted.unit, trusted.scale, rules.locale)
    asked_places = 0 if trusted.scale else heading_unit(rules.question).places
    meanings = {}
    for cell in cells:
        number = _simple_number(cell, rules.locale) or read_field(cell, asked, is_number=is_number).value
        if not isinstance(number, Number):
            continue
        if number.percent:
            if units.percent:
                meanings[cell] = in_trusted_units(number, _amount(trusted.value, units.percent))
            continue
        if heading.places and not number.scaled:
            number = replace(number, amount=shift(number.amount, heading.places), scaled=True)
        if wrong_unit(replace(number, currency=number.currency or heading.currency), trusted):
            continue
        meanings[cell] = in_trusted_units(number, trusted)
        if heading.percent and units.percent == "ratio":
            meanings[cell] = [number.amount, shift(number.amount, -2)]
        elif asked_places and number.scaled:
            meanings[cell] = [number.amount, shift(number.amount, -asked_places)]
    # Where numbers can be meant in two ways, such as in the scale or in full, the whole column is meant in one.
    size = trusted.value.adjusted()
    way = min(
        (0, -1), key=lambda way: abs(greatest([each[way] for each in meanings.values()]).adjusted() - size)
    )
    return {cell: each[way] for cell, each in meanings.items()}


def _simple_number(cell: str, locale: str) -> Number | None:
    """A cell such as `$1,200` or `12.5%`, which most are, read without the cost of reading prose."""
    if not (locale == "en" and (found := _SIMPLE.fullmatch(cell))) or (found[1] and found[3]):
        return None
    return Number(Decimal(found[2].replace(",", "")), bool(found[3]), SIGNS.get(found[1]))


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


_ENTITIES = {
    "customer",
    "cohort",
    "account",
    "user",
    "order",
    "invoice",
    "product",
    "store",
    "employee",
    "postcode",
}
_QUANTITIES = MONEY | AVERAGED | stems("total sum count gross net quantity value score")
_PERIODS = {"year", "yr", "fy", "quarter", "month", "week", "day", "date", "hour"}
_DURING = {"per", "last", "this", "next", "prior", "previous", "current", "to"}  # as in `sales_last_year`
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
    question: str = ""
    grouped: frozenset[int] = frozenset()  # the places of the columns that the query groups by
    counts: frozenset[int] = frozenset()
    exact_counts: bool = False  # nobody wrote a tolerance


@dataclass(frozen=True)
class Column:
    """A trusted column. A value is None, a Decimal, a moment or folded text; only a measure has a tolerance."""

    name: str
    kind: CellKind
    values: list[Hashable]
    is_measure: bool
    rules: TableRules
    typed: Sequence[Trusted] = ()  # the cells as they were typed, which may say `$` or `%`
    is_count: bool = False
    key: Callable[[str], Hashable] = name_key  # the form in which text is compared

    def read(self, table: Table, index: int) -> list[Hashable]:
        """Another table's column, in this one's terms. A table with no kinds was written out in Markdown."""
        kind = table.kinds[index] if table.kinds else None
        cells = {cell for row in table.rows if (cell := row[index]) is not None}
        known: dict[Cell, Hashable] = {None: None}
        if kind is None:
            known |= {cell: None for cell in cells if cell.lower() in self._null_words}
        if self.kind in NUMERIC:
            heading = table.columns[index]
            unit = heading_unit(heading) if self.is_measure and heading != self.name else HeadingUnit()
            if not (self.is_measure or kind in NUMERIC):
                known |= {cell: label for cell in cells if (label := self._period(cell)) is not None}
            known |= read_amounts(
                cells - known.keys(), self._units, unit, self.rules, is_number=kind in NUMERIC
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
        return frozenset(word for word in _NULL_WORDS if self.key(word) not in self._distinct)

    @cached_property
    def _distinct(self) -> set[Hashable]:
        return set(self.values)

    @cached_property
    def _sorts(self) -> set[type]:
        return {type(None), *map(type, self._distinct)}

    @cached_property
    def _periods(self) -> Periods:
        return Periods(self._distinct, self.name, self.rules.locale)

    @cached_property
    def _units(self) -> Units:
        amounts = [each for each in self._distinct if isinstance(each, Decimal)]
        unit, scale = (self.rules.unit, self.rules.scale) if self.is_measure else (None, None)
        own = heading_unit(self.name)
        scale = next((name for name, places in SCALE_PLACES.items() if name and places == own.places), scale)
        return units_of(stems(self.name), amounts, self.typed, own.currency or unit, scale)

    def _value(self, cell: str) -> Hashable:
        if self.kind in ("date", "timestamp"):
            return _moment(cell) or self._period(cell) or self._written_day(cell) or self.key(cell)
        if self.kind == "boolean":
            return _TRUTH.get(cell.lower(), cell)
        key = self.key(cell)
        return key if key in self._distinct else self._period(cell) or key

    def _period(self, cell: str) -> Hashable:
        return self._periods.label(parse_period(cell, self.rules.locale)) if self._periods else None

    def _written_day(self, cell: str) -> datetime | None:
        if (period := parse_period(cell, self.rules.locale)) and period.grain != "day":
            return None
        day = date_type.read_value(
            cell, Asked("", "date", locale=self.rules.locale, detail="day"), is_number=False
        ).value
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
        key = _text_key(present.difference(known))
        known = {cell: known[cell] if cell in known else key(cell) for cell in present}
        values = [None if cell is None else known[cell] for cell in cells]
        if rules.keys is None:
            is_key = _names_a_key(name) and _are_whole(values) and index not in rules.counts
        else:
            is_key = plain_name(name) in map(plain_name, rules.keys)
        is_measure = kind in NUMERIC and not is_key and index not in rules.grouped
        is_count = index in rules.counts or (_names_a_count(name) and _are_whole(values))
        own = replace(rules, tolerance=EXACTLY) if is_count and rules.exact_counts else rules
        columns.append(
            Column(name, kind, values, is_measure, own, list((typed or {}).values()), is_count, key)
        )
    if (
        rules.keys is None
        and len(columns) > 1
        and all(each.is_measure for each in columns)
        and _numbers_rows(columns[0])
    ):
        columns[0] = replace(columns[0], is_measure=False)
    return columns


def _text_key(cells: set[str]) -> Callable[[str], Hashable]:
    """How a column's text is compared: as lists and structs, as names, or whole where two names would merge."""
    if cells and all(map(is_nested, cells)):
        return lambda cell: nested_value(cell, _leaf)
    key = cache(name_key)  # the agent's labels are mostly spelt as the trusted ones are
    return key if len(set(map(key, cells))) == len(set(map(folded, cells))) else folded


def _leaf(text: str) -> Hashable:
    amount = None if _CODE.fullmatch(text) else bounded(text)
    return _moment(text) or name_key(text) if amount is None else amount


def _are_whole(values: Sequence[Hashable]) -> bool:
    return all(each == each.to_integral_value() for each in values if isinstance(each, Decimal))


def _names_a_key(name: str) -> bool:
    *before, last = name_parts(name) or [""]
    if last in _PERIODS or last in _ENTITIES:
        return _DURING.isdisjoint(before) and not (
            last in _ENTITIES and stems(" ".join(before)) & _QUANTITIES
        )
    return last in IDENTIFIERS or before[:1] == ["id"]


def _names_a_count(name: str) -> bool:
    parts = name_parts(name)
    return not stems(name) & AVERAGED and (
        "count" in parts or parts[:2] == ["number", "of"] or (parts[:1] == ["num"])
    )


def _numbers_rows(column: Column) -> bool:
    """Whether the first column of a table of nothing but numbers is what tells its rows apart."""
    return (
        column.kind != "float"
        and len(set(column.values)) == len(column.values) > 1
        and _are_whole(column.values)
        and all(each.type == "number" for each in column.typed)
        and not (column.is_count or stems(column.name) & _QUANTITIES or column.name.endswith("s"))
    )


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
