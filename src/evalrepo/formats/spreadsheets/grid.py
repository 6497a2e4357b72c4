"""The grid that every kind of spreadsheet is read into, and its header row."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Literal

from evalrepo.formats.delimited import ROWS_SEARCHED, Rows


class Typed(str):
    """A number or date that the file stores as one. It is spelt in English, whatever the locale."""

    __slots__ = ()


class Broken(str):
    """Stands for a cell that has no value, and says why."""

    __slots__ = ()
    fix = "Open the file in a spreadsheet, see that the cell shows a value, and save it."


class UnclearScale(Broken):
    __slots__ = ()
    fix = "Give the cell a plain number format, and write any scale in a Scale column."


@dataclass(frozen=True)
class Options:
    sheet: str | None = None
    locale: str | None = None
    encoding: str | None = None
    bare_tolerance: Literal["percent", "fraction", "absolute"] | None = None
    references: Literal["keep", "replace"] | None = None
    prune: bool = False


_NAMES = {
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


def _folded(name: str) -> str:
    return "".join(re.findall(r"[^\W_]|%", name.casefold()))


_KEYS = {_folded(name): key for key, names in _NAMES.items() for name in (key, *names.split(","))}
_WITH_UNIT = re.compile(r"([^(\[]+)[(\[]([^()\[\]]+)[)\]]")
SCALE_HINT = re.compile(
    r"(?i:\b(?:thousands?|tausend|tsd|milliers|(?:[mb]|tr)illion(?:s|en)?|milliard(?:s|en)|mio|mrd|mds?|mln|mn|bn"
    r"|lakhs?|crores?)\b)|(?<![\d,.])000s?\b|[$€£] ?(?:[kKmMB]|MM)\b|\b[kKMT](?:[$€£]|(?:EUR|USD|CHF|GBP)\b)"
)


def key_of(name: str) -> str | None:
    return "value" if unit_in(name) else _KEYS.get(_folded(name))


def unit_in(name: str) -> str:
    """The USD of `Expected value (USD)`."""
    found = _WITH_UNIT.fullmatch(name)
    if not found or _folded(name) in _KEYS or _KEYS.get(_folded(found[1])) != "value":
        return ""
    return found[2]


def header_row(rows: Rows) -> int | None:
    """The first row to name two columns, of which one tells the questions apart."""
    for number, cells in islice(rows.items(), ROWS_SEARCHED):
        keys = {key_of(cell) for cell in cells} - {None}
        if len(keys) > 1 and keys & {"id", "question"}:
            return number
    return None
