"""Cells are compared by value, whatever types a driver, JSON or Markdown gave them."""

import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cached_property

from evalrepo.values.compare import FLOAT_NOISE, folded, in_trusted_units, wrong_unit
from evalrepo.values.exact import EXACT, bounded
from evalrepo.values.reader import read_field
from evalrepo.values.table import NUMERIC, Cell, CellKind, Table
from evalrepo.values.tolerance import Tolerance
from evalrepo.values.trusted import UnreadableValue, trusted_from_text
from evalrepo.values.types import Asked, Number, Scale, Trusted

_IDENTIFIER = re.compile(r"(?<![a-z])(id|identifier|code|year|yr|key|sku|zip|no|number|num)$", re.I)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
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

    def read(self, table: Table, index: int) -> list[Hashable]:
        """Another table's column, in this one's terms. A table with no kinds was written out in Markdown."""
        kind = table.kinds[index] if table.kinds else None
        known = {cell: self._value(cell, kind) for cell in {row[index] for row in table.rows}}
        return [known[row[index]] for row in table.rows]

    def window(self, expected: Decimal) -> tuple[Decimal, Decimal]:
        """The least and the greatest amount that is allowed."""
        size, tolerance = expected.copy_abs(), self.rules.tolerance
        reach = max(tolerance.absolute, EXACT.multiply(tolerance.relative, size))
        reach = (
            EXACT.fma(FLOAT_NOISE, size, reach) if self.kind == "float" or self.rules.float_noise else reach
        )
        return EXACT.subtract(expected, reach), EXACT.add(expected, reach)

    def allows(self, observed: Hashable, expected: Hashable) -> bool:
        if observed == expected or not (
            self.is_measure and isinstance(observed, Decimal) and isinstance(expected, Decimal)
        ):
            return observed == expected
        low, high = self.window(expected)
        return low <= observed <= high

    @cached_property
    def _null_words(self) -> frozenset[str]:
        return _NULL_WORDS.difference(self.values)

    def _value(self, cell: Cell, kind: CellKind | None) -> Hashable:
        if cell is None or (kind is None and cell.lower() in self._null_words):
            return None
        if self.kind in NUMERIC:
            return self._amount(cell, kind in NUMERIC)
        if self.kind in ("date", "timestamp"):
            day = (
                _moment(cell)
                or read_field(cell, Asked("", "date", locale=self.rules.locale), is_number=False).value
            )
            return _moment(day.isoformat()) if isinstance(day, date) else folded(cell)
        return _TRUTH.get(cell.lower(), cell) if self.kind == "boolean" else folded(cell)

    def _amount(self, cell: str, is_number: bool) -> Hashable:
        rules = self.rules
        if not (self.is_measure and (rules.scale or rules.unit)):
            rules = replace(rules, unit=None, scale=None)
        number = read_field(
            cell, Asked("", "number", rules.unit, rules.scale, rules.locale), is_number=is_number
        ).value
        sample = next((each for each in self.values if isinstance(each, Decimal) and each), Decimal(1))
        trusted = Trusted(sample, "number", rules.unit, rules.scale)
        if not isinstance(number, Number) or wrong_unit(number, trusted):
            return folded(cell)
        return min(
            in_trusted_units(number, trusted), key=lambda each: abs(each.adjusted() - sample.adjusted())
        )


def trusted_columns(table: Table, rules: TableRules) -> list[Column]:
    """Rows that were typed into a file have no kinds."""
    columns = []
    for index, name in enumerate(table.columns):
        cells = [row[index] for row in table.rows]
        kind, values = _understood(cells, table.kinds[index] if table.kinds else None)
        if rules.keys is None:
            whole = all(each == each.to_integral_value() for each in values if isinstance(each, Decimal))
            is_key = whole and bool(_IDENTIFIER.search(_CAMEL.sub("_", name)))
        else:
            is_key = plain_name(name) in map(plain_name, rules.keys)
        columns.append(Column(name, kind, values, kind in NUMERIC and not is_key, rules))
    return columns


def plain_name(name: str) -> str:
    """`Net revenue` is `net_revenue`."""
    return "".join(filter(str.isalnum, name.casefold()))


def _understood(cells: Sequence[Cell], kind: CellKind | None) -> tuple[CellKind, list[Hashable]]:
    present = {cell for cell in cells if cell is not None}
    known: dict[str, Hashable] = {}
    if kind in NUMERIC:
        known = {cell: folded(cell) if (amount := bounded(cell)) is None else amount for cell in present}
    elif present and all(map(_moment, present)):  # SQLite keeps dates as text
        kind, known = "timestamp", {cell: _moment(cell) for cell in present}
    elif kind is None and present and {cell.lower() for cell in present} <= {"true", "false"}:
        kind = "boolean"
    elif kind is None:
        with suppress(UnreadableValue):
            typed: dict[str, Hashable] = {
                cell: trusted_from_text(cell, None, None, None).value for cell in present
            }
            if typed and all(isinstance(each, Decimal) for each in typed.values()):
                kind, known = "decimal", typed
    known = known or {cell: folded(cell) for cell in present}
    return kind or "text", [None if cell is None else known[cell] for cell in cells]


def _moment(text: str) -> datetime | None:
    """A day is its midnight, and a moment with a zone is in UTC."""
    if not _MOMENT.fullmatch(text):
        return None
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
