"""Read and write delimited text, such as CSV and TSV."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from evalrepo import limits
from evalrepo.errors import EvalrepoError, Location

Rows = dict[int, list[str]]  # those that hold something, by the number that a spreadsheet shows

ROWS_SEARCHED = 50
DELIMITERS = "\t;,|"
_NO_DELIMITER = "\x1f"  # the csv module needs one, and nobody types this
_DECLARED = re.compile(r'(?i)[\s,;]*+"?sep=([^\w"\r\n])"?[ \t,;]*+(?![^\r\n])')
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
# Apostrophes count too, so that taking one off always gives the text back.
_LIKE_A_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@])")
_NEGATIVE = re.compile(r"-[0-9]+(?:\.[0-9]+)?%?")


class Row(NamedTuple):
    number: int  # as a spreadsheet shows it
    line: int  # where it ends in the text
    cells: list[str]


def find_delimiter(text: str, find_header: Callable[[Rows, str], int | None]) -> str | None:
    """The delimiter that gives a header and splits most rows like it, or None for a file of one column.

    `find_header` gets the first rows as a delimiter splits them, and returns the header's number, if any.
    """
    if declared := _DECLARED.match(text):
        return declared[1]
    fits = {}
    for delimiter in DELIMITERS:
        with suppress(EvalrepoError):  # under the wrong delimiter, quotes stand in the wrong places
            first = islice(read_rows(text, delimiter, "", strict=False), ROWS_SEARCHED)
            rows = {row.number: row.cells for row in first}
            if header := find_header(rows, delimiter):
                alike = sum(len(cells) == len(rows[header]) for cells in rows.values())
                fits[delimiter] = alike, -header
    return max(fits, key=fits.__getitem__, default=None)


def read_rows(text: str, delimiter: str | None, shown: str, *, strict: bool = True) -> Iterator[Row]:
    """Each row that is not blank. Excel's `sep=;` line is no row."""
    csv.field_size_limit(limits.FILE_BYTES)  # the default refuses a cell of 128 kB
    if declared := _DECLARED.match(text):
        text = re.sub(r"[^\r\n]", "", declared[0]) + text[declared.end() :]
    lines = map(re.Match.group, _LINE.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter or _NO_DELIMITER, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            if "".join(cells).strip():
                yield Row(number, reader.line_num, cells)
    except csv.Error as error:
        raise EvalrepoError(
            f"the row cannot be read, as a quote is misplaced or never closed: {error}",
            where=Location(shown, number + 1),
            fix="Close each quoted cell, and double any quote inside it.",
        ) from None


def write_delimited(rows: Iterable[Sequence[str]], delimiter: str = ",") -> bytes:
    """Write rows for Excel: with the byte order mark by which it knows UTF-8, and no cell that it would run."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _escape_formula(cell: str) -> str:
    return f"'{cell}" if _LIKE_A_FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that keeps a spreadsheet from running a cell."""
    return cell[1:] if cell.startswith("'") and _LIKE_A_FORMULA.match(cell) else cell
