"""One record as the keys of a question."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

from evalrepo.definitions.expect import Expect
from evalrepo.definitions.portable import filled
from evalrepo.definitions.spreadsheets.grid import Broken, Options
from evalrepo.definitions.spreadsheets.spelling import Spelling
from evalrepo.definitions.spreadsheets.table import Record
from evalrepo.errors import Location, Problem
from evalrepo.values.exact import bounded, brief, shift
from evalrepo.values.trusted import UnreadableValue
from evalrepo.values.units import CODES, SCALE_PLACES, SCALE_WORDS, SIGNS

TOLERANCES = ("tolerance", "tolerance %", "absolute tolerance")

_NO_VALUE = re.compile(r"=.+|#(?:N/A|NV|[A-Z/0]+[!?]|#+)|Err:\d+", re.S)
_PLACEHOLDER = re.compile(r"(?i)n/?a|n\.a\.|nan|null|none|tb[dc]|todo|[-–—?]+")
_ACCOUNTING_ZERO = re.compile(r"([^\s–-]{1,3})\s*[-–]|[-–]\s*([^\s–-]{1,3})")
_ASKS_FOR_A_DATE = re.compile(
    r"(?i)(?:^|[,.:] )(?:since |by )?when\b|\b(?:what|which)(?: is| was)?(?: the)? da(?:te|y)\b"
)
_SCALES = {places: scale for scale, places in SCALE_PLACES.items()}


class Row:
    def __init__(
        self, record: Record, where: Location, spellings: Mapping[str, Spelling], options: Options
    ) -> None:
        self.problems: list[Problem] = []
        self._where, self._spellings, self._options = where, spellings, options
        self._cells = {key: cell for key, cell in record.items() if not isinstance(cell, Broken)}
        for key, cell in record.items():
            if isinstance(cell, Broken):
                self.problems.append(Problem(f"the {key} is {cell}", where, cell.fix))

    def question(self, before: Expect) -> dict[str, Any]:
        """`before` is what the evaluation expects today, which holds where the row says nothing."""
        cells = {key: str(cell) for key, cell in self._cells.items()}
        expect = filled(
            value=cells.get("value"), sql=cells.get("sql"), type=cells.get("type", "").lower() or None
        )
        with self._noting():
            if "value" in expect and expect.get("type", before.type) != "text":
                expect["value"] = self._value()
                if not expect.get("type", before.type):
                    _refuse_date_serial(expect["value"], cells.get("question", ""))
        with self._noting():
            self._unit(expect)
        if before.scale and "unit" in cells and expect.keys() & {"value", "sql"}:
            expect.setdefault("scale", None)  # the row states the whole amount
        with self._noting():
            expect |= filled(tolerance=self._tolerance())
        tags = [tag.strip() for tag in re.split(r"[,;\n]", cells.get("tags", "")) if tag.strip()]
        return filled(
            question=cells.get("question"),
            status=cells.get("status", "").lower() or None,
            tags=tags or None,
            source=filled(document=cells.get("source"), page=cells.get("page")) or None,
            category=cells.get("category"),
            difficulty=cells.get("difficulty"),
            expect=expect or None,
        )

    @contextmanager
    def _noting(self) -> Iterator[None]:
        try:
            yield
        except UnreadableValue as error:
            self.problems.append(Problem(str(error), self._where, error.fix))

    def _warn(self, message: str) -> None:
        self.problems.append(Problem(message, self._where, severity="warning"))

    def _value(self) -> str:
        cell = self._cells["value"]
        if _NO_VALUE.fullmatch(cell):
            fix = "Put the value there, or write text in a Type column to compare it as typed."
            raise UnreadableValue(f"{cell!r} is a spreadsheet's formula or error", fix)
        if (zero := _ACCOUNTING_ZERO.fullmatch(cell)) and (sign := zero[1] or zero[2]) in (*SIGNS, *CODES):
            return f"{sign}0"
        if _PLACEHOLDER.fullmatch(cell):
            self._warn(f"{cell!r} is taken as the text that the agent must answer")
        if re.search(r"\dE\+\d\d$", cell):
            self._warn(f"the spreadsheet may have cut digits from {cell!r}")
        return str(self._spellings["value"].english(cell))

    def _unit(self, expect: dict[str, Any]) -> None:
        """People write the currency, the scale and the percent sign under either heading."""
        written = " ".join(self._cells.get(key, "") for key in ("unit", "scale")).strip()
        value, unread = expect.get("value", ""), []
        for word in re.findall(r"[A-Z]{0,2}[$¥]|\w+|[^\s(),]", written):
            sign = SIGNS.get(word, word.upper())
            scale = _SCALES.get(SCALE_WORDS.get(word.lower(), -1))
            if sign in CODES:
                expect["unit"] = sign
            elif sign in SIGNS or sign in ("%", "PERCENT"):
                sign = sign if sign in SIGNS else "%"
                if value and sign not in value:
                    expect["value"] = f"{value}{sign}"
                elif not value:
                    expect.setdefault("type", "percent" if sign == "%" else "currency")
            elif scale and len(word) > 1:  # m may be metres
                expect["scale"] = scale
            elif word.lower() in SCALE_WORDS or re.search(r"000|^[kKmMT][A-Z]{3}$", word):
                fix = "Write thousands, millions or billions, or empty the cell if it is no scale."
                raise UnreadableValue(f"{written!r} may be a scale", fix)
            elif re.fullmatch("[A-Z]{3}", word) and expect.get("type") == "currency":
                expect["unit"] = word
            elif word != "in":
                unread.append(word)
        if unread and "scale" in self._cells and "scale" not in expect:
            raise UnreadableValue(
                f"{self._cells['scale']!r} is not a scale", "Write thousands, millions or billions."
            )
        if unread:
            self._warn(f"the unit {' '.join(unread)!r} is no currency, so it is not checked")

    def _tolerance(self) -> str | dict[str, str] | None:
        bounds: dict[str, str] = {}
        for key in TOLERANCES:
            if cell := self._cells.get(key):
                kind, bound = self._bound(key, cell)
                if bounds.setdefault(kind, bound) != bound:
                    raise UnreadableValue(f"the row has two {kind} tolerances", "Keep one.")
        return bounds if "absolute" in bounds else bounds.get("relative")

    def _bound(self, key: str, cell: str) -> tuple[str, str]:
        if key == "absolute tolerance":
            return "absolute", str(self._spellings[key].english(tolerance_digits(cell)))
        text = "0" if cell.lower() == "exact" else str(self._spellings[key].english(tolerance_digits(cell)))
        amount, meant = bounded(text), "percent" if key == "tolerance %" else self._options.bare_tolerance
        if not amount:
            return "relative", text.replace(" %", "%")
        if meant is None:
            raise UnreadableValue(
                f"a tolerance of {cell!r} is ambiguous",
                f"Add --bare-tolerance percent for {text}%, fraction for {brief(shift(amount, 2))}%, "
                f"or absolute for ±{text}.",
            )
        if meant == "absolute":
            return "absolute", text
        return "relative", f"{brief(shift(amount, 2 * (meant == 'fraction')))}%"


def _refuse_date_serial(value: str, question: str) -> None:
    if re.fullmatch(r"[2-6]\d{4}", value) and _ASKS_FOR_A_DATE.search(question):
        day = date(1899, 12, 30) + timedelta(int(value))
        fix = f"Write {day} if it is that date, or number in a Type column."
        raise UnreadableValue(f"{value!r} may be a spreadsheet's number for a date", fix)


def tolerance_digits(cell: str) -> str:
    return cell.lstrip("±+/- ") if cell.startswith(("±", "+/-")) else cell
