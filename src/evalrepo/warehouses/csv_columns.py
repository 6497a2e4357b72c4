"""Give each column of a CSV file the type that every one of its cells has, or leave it as text."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import duckdb

from evalrepo.warehouses.duckdb_text import literal

_MISSING = "'', '-', 'na', 'n/a', '#n/a', 'null', 'none', 'nan', '\\n'"
_SPACES = " \u00a0\u202f"
_SYMBOLS = "$€£¥₹"
# By decimal mark. A whole part never starts with 0, so that a code such as 00731 stays text.
_NUMBERS = {
    mark: rf"-?((0|[1-9]\d*|[1-9]\d{{0,2}}([{groups}]\d{{2,3}})*[{groups}]\d{{3}})([{mark}]\d*)?"
    rf"|[{mark}]\d+)([eE][-+]\d{{1,3}})?"
    for mark, groups in ((".", f",'’{_SPACES}"), (",", f".'’{_SPACES}"))
}
# More places than this come from a float that was printed in full.
_DECIMAL_PLACES = 12
_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_TIME = r"[T ]\d\d?:\d\d(:\d\d(\.\d+)?)?"
_ALREADY_CLEAN = r"-?\d+([.,]\d+)?|\d{4}-\d\d-\d\d([T ][\d:.]+)?"
_PLAIN_TYPES = (
    ("BOOLEAN", "(?i)true|false"),
    ("DATE", _DAY),
    ("TIMESTAMP", f"{_DAY}({_TIME})?"),
    ("TIMESTAMPTZ", rf"{_DAY}({_TIME}(Z| UTC|[-+]\d\d(:?\d\d)?)?)?"),
)
_CLOCKS = (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
# Two-digit years come first: %Y would take 26 for the year 26.
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for year in ("%y", "%Y") for mark in "/-"] + ["%d.%m.%Y"]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for year in ("%y", "%Y") for mark in "/-"]
_MONTH_NAMED = ["%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]


class ColumnType(NamedTuple):
    """How a column's text is converted."""

    sql: str
    odd_cell: str | None = None  # the cell that keeps a column of numbers or dates as text
    ambiguity: str | None = None  # why the cells can be read in two ways
    sql_type: str | None = None  # the type that they have either way
    holds_numbers: bool = False


def column_types(
    connection: duckdb.DuckDBPyConnection, table: str, names: Sequence[str], delimiter: str | None
) -> dict[str, ColumnType]:
    """Work out how to convert each text column of a table."""
    columns = [_Column(connection, table, name) for name in names]
    # 1,234 alone could be either. A column that can be only one speaks for the file.
    marks = {column.marks[0] for column in columns if len(column.marks) == 1}
    if not marks and delimiter == ",":
        marks = {"."}
    return {column.name: column.column_type(marks) for column in columns}


class _Column:
    def __init__(self, connection: duckdb.DuckDBPyConnection, table: str, name: str) -> None:
        self.name = name
        self._connection = connection
        self._table = table
        trimmed = f"trim({name}, '{_SPACES}')"
        self._text = f"(CASE WHEN lower({trimmed}) NOT IN ({_MISSING}) THEN {trimmed} END)"
        # Spreadsheets save numbers as they are shown: with a symbol, and a loss as (12.50) or 12.50-.
        bare = f"regexp_replace({self._text}, '[{_SPACES}]*[{_SYMBOLS}][{_SPACES}]*', '')"
        signed = rf"regexp_replace(replace({bare}, '−', '-'), '^\((.+)\)$|^(.+)-$', '-\1\2')"
        self._signed = rf"regexp_replace({signed}, '^\+(\d{{1,6}}([.,].*)?)$', '\1')"  # not a phone number
        # Most columns need none of that tidying, which takes most of a large file's loading time.
        if not self._select(name, f"WHERE NOT regexp_full_match({name}, {literal(_ALREADY_CLEAN)}) LIMIT 1"):
            self._text = self._signed = name
        self._sample = self._first("true")
        self.marks = [mark for mark, pattern in _NUMBERS.items() if self._all_match(self._signed, pattern)]

    def column_type(self, file_marks: set[str]) -> ColumnType:
        if self._sample is None:
            return ColumnType(self.name)
        if number := self._number(file_marks):
            return number._replace(holds_numbers=True)
        return self._plain() or self._local_date() or self._as_text()

    def _number(self, file_marks: set[str]) -> ColumnType | None:
        symbol = f"nullif(regexp_extract({self.name}, '[{_SYMBOLS}]'), '')"
        if not self.marks or self._select(f"count(DISTINCT {symbol})")[0] > 1:
            return None
        mark = self.marks[0]
        if len(self.marks) > 1 and (unclear := self._first(f"regexp_matches({self.name}, '[.,]')")):
            if len(file_marks) != 1:
                ambiguity = (
                    f"{unclear!r} may hold a decimal mark or a thousands mark: save it with two decimals"
                )
                return ColumnType(self.name, ambiguity=ambiguity, sql_type="DOUBLE")
            (mark,) = file_marks
        digits = f"replace(regexp_replace({self._signed}, '[^-+0-9eE{mark}]', '', 'g'), ',', '.')"
        whole, places, exponent = self._select(
            f"max(length(split_part({digits}, '.', 1))), max(length(split_part({digits}, '.', 2))), "
            f"bool_or({self._text} ILIKE '%e%')"
        )
        if exponent or places > _DECIMAL_PLACES:
            return ColumnType(f"CAST({digits} AS DOUBLE)")
        if whole + places > 38:
            return None
        if places and whole + places <= 18:  # far quicker than text straight to 38 digits
            digits = f"CAST({digits} AS DECIMAL(18, {places}))"
        return ColumnType(
            f"CAST({digits} AS {f'DECIMAL(38, {places})' if places or whole > 18 else 'BIGINT'})"
        )

    def _plain(self) -> ColumnType | None:
        for kind, pattern in _PLAIN_TYPES:
            cast = f"TRY_CAST({self._text} AS {kind})"
            if self._all_match(self._text, pattern) and self._all(f"{cast} NOTNULL"):
                return ColumnType(cast)
        return None

    def _local_date(self) -> ColumnType | None:
        if not self._all_match(self._text, r"\w+[-/. ]\w+(,? |[-/.])\d{2,4}( .+)?"):
            return None
        timed = self._first(f"contains({self.name}, ':')")
        kind, clocks = ("TIMESTAMP", ("", *_CLOCKS)) if timed else ("DATE", ("",))
        parsed = [
            f"try_strptime({self._text}, {[day + clock for day in days for clock in clocks]})"
            for days in (_DAY_FIRST, _MONTH_FIRST, _MONTH_NAMED)
        ]
        fitting = [sql for sql in parsed if self._all(f"{sql} NOTNULL")]
        if len(fitting) > 1 and (unclear := self._first(f"{fitting[0]} <> {fitting[1]}")):
            ambiguity = f"{unclear!r} may have the day or the month first: save dates as 2026-01-31"
            return ColumnType(self.name, ambiguity=ambiguity, sql_type=kind)
        return ColumnType(f"CAST({fitting[0]} AS {kind})") if fitting else None

    def _as_text(self) -> ColumnType:
        typed = literal("|".join([*_NUMBERS.values(), _PLAIN_TYPES[-1][1]]))
        fits = f"regexp_full_match({self._signed}, {typed})"
        starts_typed = self._first(f"rowid < 100 AND {fits}")
        # Neither padding nor a decomposed accent shows in a spreadsheet, and either would hide a row from a filter.
        text = f"nfc_normalize(nullif(trim({self.name}, '{_SPACES}'), ''))"
        return ColumnType(text, odd_cell=self._first(f"NOT {fits}") if starts_typed else None)

    def _all_match(self, text: str, pattern: str) -> bool:
        return self._all(f"regexp_full_match({text}, {literal(pattern)})")

    def _all(self, condition: str) -> bool:
        return self._first(f"NOT ({condition})") is None

    def _first(self, condition: str) -> str | None:
        found = self._select(self._text, f"WHERE {self._text} NOTNULL AND {condition} LIMIT 1")
        return str(found[0]) if found else None

    def _select(self, columns: str, rest: str = "") -> tuple[Any, ...]:
        rows = self._connection.execute(f"SELECT {columns} FROM {self._table} {rest}").fetchall()
        return rows[0] if rows else ()
