"""Split a CSV file, as a spreadsheet saves it, into a header and rows of the same width."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple, TextIO

from evalrepo import limits
from evalrepo.errors import EvalrepoError, Location

HEADER_FIX = "The first line must name every column once: remove any title above it."
_DELIMITERS = "\t;,|"


class Layout(NamedTuple):
    delimiter: str
    lines_above: int  # before the header


def find_layout(file: TextIO, shown: str) -> Layout:
    csv.field_size_limit(limits.FILE_BYTES)  # the default refuses a cell of 128 kB
    delimiters = _DELIMITERS
    for above, line in enumerate(file):
        if declared := re.fullmatch(r"sep=(.)\s*", line):
            delimiters = declared[1]
        elif line.strip(f'{_DELIMITERS}" \r\n'):
            lines = [line, *islice(file, 20)]
            return Layout(max(delimiters, key=lambda each: _fit(lines, each)), above)
    raise EvalrepoError("this file is empty", where=Location(shown), fix="Give it a line of column names.")


def read_rows(file: TextIO, layout: Layout, shown: str) -> Iterator[list[str]]:
    """The header, then each row that is not blank."""
    file.seek(0)
    lines = islice(file, layout.lines_above, None)
    reader = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    try:
        header = next(reader)
        for row in chain([header], reader):
            if not "".join(row).strip():
                continue
            if len(row) != len(header):
                raise EvalrepoError(
                    f"the header has {len(header)} cells and this row has {len(row)}",
                    where=Location(shown, layout.lines_above + reader.line_num),
                    fix=f"Quote any cell that holds {layout.delimiter!r}. {HEADER_FIX}",
                )
            yield row
    except csv.Error as error:
        raise EvalrepoError(
            f"a quote is misplaced or never closed: {error}",
            where=Location(shown, layout.lines_above + reader.line_num),
            fix="Put the whole cell in quotes, and double each quote inside it.",
        ) from None


def _fit(lines: list[str], delimiter: str) -> tuple[bool, bool, bool]:
    """Best is a delimiter that splits the header and the first rows alike.

    One that splits only the rows still counts, so that a title is not taken for a lone column's name.
    """
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header, *rows = (len(row) for row in islice(filter(None, reader), 6))
    return header > 1, header > 1 and set(rows) <= {header}, max(rows, default=1) > 1
