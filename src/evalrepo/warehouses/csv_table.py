"""Load a CSV file, as a spreadsheet saves it, into a DuckDB table.

DuckDB's own detection is not used: it passes over lines that do not fit, and reads money as floats.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

import duckdb

from evalrepo import limits
from evalrepo.errors import EvalrepoError, Location
from evalrepo.warehouses.csv_columns import read_columns
from evalrepo.warehouses.csv_totals import first_total
from evalrepo.warehouses.duckdb_text import file_literal, literal, quoted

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


def load_csv(connection: duckdb.DuckDBPyConnection, path: Path, shown: str, scratch: Path) -> dict[str, str]:
    """Returns why some columns were left as text, each with the column's name in lower case."""
    tidy = scratch / "rows.csv"
    try:
        with (
            path.open(encoding="utf-8-sig", newline="") as file,
            tidy.open("w", encoding="utf-8", newline="") as copy,
        ):
            layout = find_layout(file, shown)
            rows = read_rows(file, layout, shown)
            header = {f"c{index}": name.strip() for index, name in enumerate(next(rows))}
            csv.writer(copy).writerows(rows)
    except UnicodeDecodeError:
        raise EvalrepoError(
            "this file is not UTF-8 text", where=Location(shown), fix="Save it as CSV UTF-8."
        ) from None
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE "/cells" AS
        FROM read_csv({file_literal(tidy)}, auto_detect = false, hive_partitioning = false, header = false,
            delim = ',', quote = '"', escape = '"', new_line = '\\r\\n', max_line_size = {limits.FILE_BYTES},
            buffer_size = {2 * limits.FILE_BYTES}, columns = {dict.fromkeys(header, "VARCHAR")})"""
    )
    names = _column_names(connection, header, Location(shown, layout.lines_above + 1))
    readings = read_columns(connection, '"/cells"', list(names), layout.delimiter)
    if total := first_total(connection, '"/cells"', readings):
        raise EvalrepoError(
            f"data row {total:,} is a total, which every sum would count twice",
            where=Location(shown),
            fix="Remove the rows of totals and subtotals.",
        )

    stored, visible, hints = [], [], {}
    for cell, name in names.items():
        reading = readings[cell]
        stored.append(f"{reading.sql} AS {quoted(name)}")
        visible.append(quoted(name))
        if reading.stray is not None:
            hints[f"{shown}: the column {name} is text because it holds {reading.stray!r}"] = name.lower()
        if reading.doubt:
            # Only the queries that use this column are stopped.
            why = literal(f"{shown}: in the column {name}, {reading.doubt}, or convert {name}_text in SQL")
            visible[-1] = (
                f"CAST(CASE WHEN {quoted(name)} NOTNULL THEN error({why}) END AS {reading.meant}) "
                f"AS {quoted(name)}, {quoted(name)} AS {quoted(name + '_text')}"
            )
    table = quoted(path.stem)
    if any(reading.doubt for reading in readings.values()):
        connection.execute(
            f"""CREATE SCHEMA IF NOT EXISTS as_written;
            CREATE TABLE as_written.{table} AS SELECT {", ".join(stored)} FROM "/cells";
            CREATE VIEW {table} AS SELECT {", ".join(visible)} FROM as_written.{table}"""
        )
    else:
        connection.execute(f'CREATE TABLE {table} AS SELECT {", ".join(stored)} FROM "/cells"')
    return hints


def _column_names(
    connection: duckdb.DuckDBPyConnection, header: dict[str, str], where: Location
) -> dict[str, str]:
    names = {}
    for number, (cell, name) in enumerate(header.items(), 1):
        if name:
            names[cell] = name
        elif connection.execute(f"""FROM "/cells" WHERE trim({cell}) <> '' LIMIT 1""").fetchall():
            if number > 1:
                raise EvalrepoError(f"column {number} has values and no name", where=where, fix=HEADER_FIX)
            names[cell] = "column1"  # the index that pandas and R write
    name, count = Counter(name.lower() for name in names.values()).most_common(1)[0]
    if count > 1:
        raise EvalrepoError(f"{count} columns are named {name}", where=where, fix=HEADER_FIX)
    return names
