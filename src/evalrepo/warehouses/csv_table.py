"""Load a CSV file, as a spreadsheet saves it, into a DuckDB table.

DuckDB's own detection is not used: it passes over lines that do not fit, and reads money as floats.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import duckdb

from evalrepo import limits
from evalrepo.errors import EvalrepoError, Location
from evalrepo.files import decode
from evalrepo.formats.delimited import DELIMITERS, Row, Rows, find_delimiter, read_rows
from evalrepo.warehouses.csv_columns import column_types
from evalrepo.warehouses.csv_totals import first_total
from evalrepo.warehouses.duckdb_text import file_literal, literal, quoted

_HEADER_FIX = "The first line must name every column once: remove any title above it."
_NUMBER = re.compile(r"\W*+\d[\d\W]*+")


def load_csv(connection: duckdb.DuckDBPyConnection, path: Path, shown: str, scratch: Path) -> dict[str, str]:
    """Create the file's table. Returns why some columns stay text, each with the column's name in lower case."""
    text = decode(path.read_bytes(), shown, fix="Save it as CSV UTF-8.")
    delimiter = find_delimiter(text, _header_row)
    rows = read_rows(text, delimiter, shown)
    top = next((row for row in rows if "".join(row.cells).strip(f"{DELIMITERS} ")), None)
    if top is None:
        raise EvalrepoError(
            "this file is empty", where=Location(shown), fix="Give it a line of column names."
        )
    header = {f"c{index}": name.strip() for index, name in enumerate(top.cells)}
    tidy = scratch / "rows.csv"
    with tidy.open("w", encoding="utf-8", newline="") as copy:
        csv.writer(copy).writerows(_checked_cells(rows, len(header), delimiter, shown))
    del text  # a large file's text need not stay in memory beside its table
    connection.execute(
        f"""CREATE OR REPLACE TEMP TABLE "/cells" AS
        FROM read_csv({file_literal(tidy)}, auto_detect = false, hive_partitioning = false, header = false,
            delim = ',', quote = '"', escape = '"', new_line = '\\r\\n', max_line_size = {limits.FILE_BYTES},
            buffer_size = {2 * limits.FILE_BYTES}, columns = {dict.fromkeys(header, "VARCHAR")})"""
    )
    names = _column_names(connection, header, Location(shown, top.line))
    types = column_types(connection, '"/cells"', list(names), delimiter)
    if total := first_total(connection, '"/cells"', types):
        raise EvalrepoError(
            f"data row {total:,} is a total, which every sum would count twice",
            where=Location(shown),
            fix="Remove the rows of totals and subtotals.",
        )

    stored, visible, hints = [], [], {}
    for cell, name in names.items():
        column = types[cell]
        stored.append(f"{column.sql} AS {quoted(name)}")
        visible.append(quoted(name))
        if column.odd_cell is not None:
            hints[f"{shown}: the column {name} is text because it holds {column.odd_cell!r}"] = name.lower()
        if column.ambiguity:
            # Only the queries that use this column are stopped.
            why = literal(f"{shown}: in the column {name}, {column.ambiguity}, or convert {name}_text in SQL")
            visible[-1] = (
                f"CAST(CASE WHEN {quoted(name)} NOTNULL THEN error({why}) END AS {column.sql_type}) "
                f"AS {quoted(name)}, {quoted(name)} AS {quoted(name + '_text')}"
            )
    table = quoted(path.stem)
    if any(column.ambiguity for column in types.values()):
        connection.execute(
            f"""CREATE SCHEMA IF NOT EXISTS as_written;
            CREATE TABLE as_written.{table} AS SELECT {", ".join(stored)} FROM "/cells";
            CREATE VIEW {table} AS SELECT {", ".join(visible)} FROM as_written.{table}"""
        )
    else:
        connection.execute(f'CREATE TABLE {table} AS SELECT {", ".join(stored)} FROM "/cells"')
    return hints


def _header_row(rows: Rows, delimiter: str) -> int | None:
    """The first row, if the delimiter splits it, or else the header of a table under a title.

    The title is then refused, rather than read as the name of a single column.
    """
    split = {number: cells for number, cells in rows.items() if len(cells) > 1}
    if not split:
        return None
    (first, names), *below = split.items()
    if first == min(rows):
        return first
    if not below or _NUMBER.fullmatch(names[0]) or 2 * len(split) <= sum(number >= first for number in rows):
        return None
    # Bars also separate the items of a list in one cell, so only numbers show them to be columns.
    has_numbers = any(_NUMBER.fullmatch(cell) for _, cells in below for cell in cells)
    return first if delimiter != "|" or has_numbers else None


def _checked_cells(rows: Iterator[Row], width: int, delimiter: str | None, shown: str) -> Iterator[list[str]]:
    for row in rows:
        if len(row.cells) != width:
            raise EvalrepoError(
                f"the header has {width} cells and this row has {len(row.cells)}",
                where=Location(shown, row.line),
                fix=f"Quote any cell that holds {delimiter!r}. {_HEADER_FIX}",
            )
        yield row.cells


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
