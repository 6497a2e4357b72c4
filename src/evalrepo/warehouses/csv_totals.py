"""Find the rows of totals that a spreadsheet leaves among the data.

A customer may be called Total, so a label alone proves nothing: the row must also add up others.
"""

from collections.abc import Mapping, Sequence
from math import isclose
from typing import NamedTuple

import duckdb

from evalrepo.warehouses.csv_columns import Reading
from evalrepo.warehouses.duckdb_text import literal

_LABEL = (
    r"(?i)[\s\pZ]*((.+ |sub-?|grand)?totals?|totale|total général|sum|summe|gesamt(ergebnis)?|totaal"
    r"|[合小總]計|[合小总]计)[\s\pZ]*(\(.*\))?:?[\s\pZ]*"
)
# A query may ask for such a line of a statement, so it is no fault. A grand total leaves it out.
_LINE = r"(?i)\s*total .+"
_ROUGHLY = 0.01  # parts may be rounded or withheld, and distinct counts overlap
_NO_CHANCE = 2  # digits; fewer often add up by accident


class _Group(NamedTuple):
    """The rows down to a labelled one. Each list has an item for each column of numbers."""

    row: int | None  # None beneath the last label
    worded: bool  # or else its label is a blank
    stated: list[float]
    added: list[float]
    lines: list[float]  # the part of `added` that is in rows such as `Total revenue`
    parts: list[int]


def first_total(
    connection: duckdb.DuckDBPyConnection, table: str, readings: Mapping[str, Reading]
) -> int | None:
    """Counted from 1, among the rows beneath the header."""
    texts = [cell for cell, each in readings.items() if not each.holds_numbers]
    if len(texts) == len(readings):
        return None
    # Words alone come first: a pivot table also leaves blank the label that a row shares with the one above.
    marks = [
        mark
        for mark in (_any_matches(texts, _LABEL), _unlabelled(table, next(iter(readings)), texts))
        if connection.execute(f"FROM {table} WHERE {mark} LIMIT 1").fetchall()
    ]
    if not marks or not (numbers := _amounts(connection, table, readings)):
        return None
    for mark in marks:
        groups = _groups(connection, table, mark, texts, numbers)
        if row := _grand_total(groups) or _subtotal(groups, step=0) or _subtotal(groups, step=1):
            return row
    return None


def _any_matches(texts: Sequence[str], pattern: str) -> str:
    return " OR ".join(f"regexp_full_match({cell}, {literal(pattern)})" for cell in texts) or "false"


def _groups(
    connection: duckdb.DuckDBPyConnection, table: str, mark: str, texts: Sequence[str], numbers: Sequence[str]
) -> list[_Group]:
    """A row is labelled if it has the words of a total, or meets the condition `mark`."""
    worded = _any_matches(texts, _LABEL)
    names = [f"n{place}" for place in range(len(numbers))]
    lists = (
        "[" + ", ".join(f"coalesce({aggregate.format(name)}, 0)" for name in names) + "]"
        for aggregate in (
            "sum({}) FILTER (label)",
            "sum({}) FILTER (NOT label)",
            "sum({}) FILTER (NOT label AND line)",
            "count_if({} <> 0 AND NOT label)",
        )
    )
    found = connection.execute(
        f"""WITH marked (row, label, worded, line, {", ".join(names)}) AS MATERIALIZED (
            SELECT rowid + 1, coalesce({worded} OR {mark}, false), coalesce({worded}, false),
                {_any_matches(texts, _LINE)}, {", ".join(numbers)} FROM {table})
        SELECT min(row) FILTER (label), bool_or(worded), {", ".join(lists)}
        FROM (SELECT *, count_if(label) OVER (ORDER BY row DESC) AS below FROM marked)
        GROUP BY below ORDER BY below DESC"""
    )
    return [_Group(*each) for each in found.fetchall()]


def _unlabelled(table: str, first: str, texts: Sequence[str]) -> str:
    """The only row with no text, or the only or last one whose first cell is blank."""
    blanks = [f"{first} ISNULL AND rowid > 1", f"coalesce({', '.join(texts or [first])}) ISNULL"]
    alone = " OR ".join(f"{blank} AND (SELECT count_if({blank}) = 1 FROM {table})" for blank in blanks)
    last = f"(SELECT max(rowid) FROM {table})"
    return f"{last} > 1 AND ({alone} OR {first} ISNULL AND rowid = {last})"


def _amounts(connection: duckdb.DuckDBPyConnection, table: str, readings: Mapping[str, Reading]) -> list[str]:
    """The columns of numbers, but not a first one that counts the rows: rows 1 and 2 add up to row 3."""
    numbers = [f"TRY_CAST({each.sql} AS DOUBLE)" for each in readings.values() if each.holds_numbers]
    if not next(iter(readings.values())).holds_numbers:
        return numbers
    offsets = connection.execute(f"SELECT count(DISTINCT {numbers[0]} - rowid) FROM {table}").fetchall()
    return numbers[1:] if offsets == [(1,)] else numbers


def _grand_total(groups: Sequence[_Group]) -> int | None:
    """One column is proof enough, unless it is small and the row has no label. A lone part must be repeated whole."""
    columns = range(len(groups[0].stated))
    stated, added, lines, parts = (
        [sum(getattr(each, field)[column] for each in groups) for column in columns]
        for field in ("stated", "added", "lines", "parts")
    )
    for each in groups:
        filled = [(at, own) for at, own in enumerate(each.stated) if own]
        sums = [
            own
            for at, own in filled
            if parts[at] > 1
            and any(
                isclose(own, added[at] + more, rel_tol=_ROUGHLY) for more in (0, -lines[at], stated[at] - own)
            )
        ]
        if sums and (each.worded or len(sums) == len(filled) or max(map(_digits, sums)) >= _NO_CHANCE):
            return each.row
        if filled and each.worded and any(each.parts) and all(own == added[at] for at, own in filled):
            return each.row
    return None


def _subtotal(groups: Sequence[_Group], step: int) -> int | None:
    """In some columns, most labelled rows must add up their neighbours: above, or with a step beneath."""
    pairs = list(zip(groups, groups[step:], strict=False))
    sums: list[tuple[_Group, float, int]] = []
    others = False  # columns that do not add up, such as years and averages
    for at in range(len(groups[0].stated)):
        filled = [(each, own) for each, own in pairs if each.stated[at]]
        equal = [
            (each, each.stated[at], own.parts[at])
            for each, own in filled
            if isclose(each.stated[at], own.added[at], rel_tol=0.001 if own.parts[at] > 1 else 0)
        ]
        if 2 * len(equal) > len(filled):
            sums += equal
        elif filled:
            others = True
    repeats_tell = not (step or others) and len({each.row for each, _, _ in sums}) > 1
    digits = sum(_digits(n) for each, n, parts in sums if parts > 1 or (repeats_tell and each.worded))
    return sums[0][0].row if digits >= _NO_CHANCE + others else None


def _digits(number: float) -> int:
    return len(f"{abs(number):g}".replace(".", "").lstrip("0"))
