"""Load a CSV file, as a spreadsheet saves it, into a DuckDB table.

DuckDB's own detection is not used: it passes over lines that do not fit, and reads money as floats.
"""

import csv
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import duckdb

from evalrepo.errors import EvalrepoError, Location
from evalrepo.references.csv_columns import read_columns
from evalrepo.references.duckdb_text import literal, quoted

_DELIMITERS = "\t;,|"
_HEADER_FIX = "The first line must name every column once: remove any title above it."


class _Header(NamedTuple):
    names: list[str]
    delimiter: str
    line: int


def load_csv(connection: duckdb.DuckDBPyConnection, path: Path, shown: str, source: str) -> dict[str, str]:
    header = _read_header(path, shown)
    cells = [f"c{index}" for index in range(len(header.names))]
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE "/cells" AS
        FROM read_csv({source}, auto_detect = false, hive_partitioning = false, header = true,
            skip = {header.line - 1}, delim = {literal(header.delimiter)}, quote = '"', escape = '"',
            columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}})
        WHERE trim(concat({", ".join(cells)})) <> ''"""
    )
    names = _column_names(
        connection, dict(zip(cells, header.names, strict=True)), Location(shown, header.line)
    )
    readings = read_columns(connection, '"/cells"', list(names), header.delimiter)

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


def _read_header(path: Path, shown: str) -> _Header:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            delimiters = _DELIMITERS
            for number, line in enumerate(file, 1):
                if declared := re.fullmatch(r"sep=(.)\s*", line):
                    delimiters = declared[1]
                elif line.strip(f'{_DELIMITERS}" \r\n'):
                    lines = [line, *file.readlines(64 * 1024)]
                    delimiter = max(delimiters, key=lambda each: _fit(lines, each))
                    names = next(csv.reader(lines, delimiter=delimiter))
                    return _Header([name.strip() for name in names], delimiter, number)
    except UnicodeDecodeError:
        raise EvalrepoError(
            "this file is not UTF-8 text", where=Location(shown), fix="Save it as CSV UTF-8."
        ) from None
    raise EvalrepoError("this file is empty", where=Location(shown), fix="Give it a line of column names.")


def _fit(lines: list[str], delimiter: str) -> tuple[bool, bool, bool]:
    """A delimiter should split the header, and the rows alike; failing the first, show that it does not."""
    header, *rows = (len(row) for row in csv.reader(lines[:20], delimiter=delimiter) if row)
    return header > 1, header > 1 and rows[:5].count(header) == len(rows[:5]), max(rows, default=1) > 1


def _column_names(
    connection: duckdb.DuckDBPyConnection, header: dict[str, str], where: Location
) -> dict[str, str]:
    names = {}
    for number, (cell, name) in enumerate(header.items(), 1):
        if name:
            names[cell] = name
        elif connection.execute(f"""FROM "/cells" WHERE trim({cell}) <> '' LIMIT 1""").fetchall():
            if number > 1:
                raise EvalrepoError(f"column {number} has values and no name", where=where, fix=_HEADER_FIX)
            names[cell] = "column1"  # the index that pandas and R write
    name, count = Counter(name.lower() for name in names.values()).most_common(1)[0]
    if count > 1:
        raise EvalrepoError(f"{count} columns are named {name}", where=where, fix=_HEADER_FIX)
    return names
