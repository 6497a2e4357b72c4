"""The cells that every kind of spreadsheet is read into, and the headings that name its columns."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from evalrepo.formats.delimited import ROWS_SEARCHED, Rows

_HEADINGS = {
    "id": "question id, case id, test id, key",
    "question": "questions, question text, prompt, input, frage, pregunta",
    "value": "expected, expect, expected answer, expected value, expected result, expected output, answer, "
    "correct answer, trusted value, trusted answer, ground truth, antwort, wert, réponse, respuesta",
    "sql": "expected sql, reference sql, trusted sql, gold sql, sql query",
    "type": "answer type, value type",
    "unit": "units, currency",
    "scale": "magnitude",
    "tolerance": "tol, relative tolerance, toleranz",
    "tolerance %": "tolerance pct, tolerance percent, tolerance in %",
    "absolute tolerance": "abs tolerance, tolerance abs, tolerance absolute",
    "status": "question status",
    "tags": "tag, labels",
    "category": "topic",
    "difficulty": "complexity",
    "source": "document, source document",
    "page": "source page",
}
_WITH_UNIT = re.compile(r"([^(\[]+)[(\[]([^()\[\]]+)[)\]]")
SCALE_HINT = re.compile(
    r"(?i:\b(?:thousands?|tausend|tsd|milliers|(?:[mb]|tr)illion(?:s|en)?|milliard(?:s|en)|mio|mrd|mds?|mln|mn|bn"
    r"|lakhs?|crores?)\b)|(?<![\d,.])000s?\b|[$€£] ?(?:[kKmMB]|MM)\b|\b[kKMT](?:[$€£]|(?:EUR|USD|CHF|GBP)\b)"
)


class TypedCell(str):
    """A number or date that the file stores as one. It is spelt in English, whatever the locale."""

    __slots__ = ()


class BrokenCell(str):
    """A cell that has no usable value. Its text says why."""

    __slots__ = ()
    fix = "Open the file in a spreadsheet, see that the cell shows a value, and save it."


class UnclearScale(BrokenCell):
    __slots__ = ()
    fix = "Give the cell a plain number format, and write any scale in a Scale column."


@dataclass(frozen=True)
class Options:
    """The options of `import` for a spreadsheet."""

    sheet: str | None = None
    locale: str | None = None
    encoding: str | None = None
    bare_tolerance: Literal["percent", "fraction", "absolute"] | None = None
    references: Literal["keep", "replace"] | None = None
    prune: bool = False


def _folded(name: str) -> str:
    return "".join(re.findall(r"[^\W_]|%", name.casefold()))


_KEYS = {_folded(name): key for key, names in _HEADINGS.items() for name in (key, *names.split(","))}


def column_key(name: str) -> str | None:
    """The field that a column with this heading holds, if any."""
    return "value" if heading_unit(name) else _KEYS.get(_folded(name))


def heading_unit(name: str) -> str:
    """The unit in a value column's heading: the USD of `Expected value (USD)`."""
    found = _WITH_UNIT.fullmatch(name)
    if not found or _folded(name) in _KEYS or _KEYS.get(_folded(found[1])) != "value":
        return ""
    return found[2]


def header_row(rows: Rows) -> int | None:
    """Find the header: the first row that names two known columns, one of them the id or the question."""
    for number, cells in islice(rows.items(), ROWS_SEARCHED):
        keys = {column_key(cell) for cell in cells} - {None}
        if len(keys) > 1 and keys & {"id", "question"}:
            return number
    return None
