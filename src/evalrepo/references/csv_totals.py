"""Find the rows of totals that a spreadsheet leaves among the data.

A customer may be called Total, so a label alone proves nothing: the row must also add up others.
"""

from collections.abc import Mapping, Sequence
from math import isclose
from typing import NamedTuple

import duckdb

from evalrepo.references.csv_columns import Reading
from evalrepo.references.duckdb_text import literal

_LABEL = (
    r"(?i)[\s\pZ]*((.+ |sub-?|grand)?totals?|totale|total général|sum|summe|gesamt(ergebnis)?|totaal"
    r"|[合小總]計|[合小总]计)[\s\pZ]*(\(.*\))?:?[\s\pZ]*"
)
# A query may ask for such a line of a statement, so it is no fault. A grand total leaves it out.
_LINE = r"(?i)\s*total .+"
_NO_CHANCE = 10  # smaller counts often add up by accident


class _Group(NamedTuple):
    """The rows down to a labelled one. Each list has an item for each column of numbers."""

    row: int | None  # None beneath the last label
    stated: list[float]
    added: list[float]
    lines: list[float]  # the part of `added` that is in rows such as `Total revenue`
    parts: list[int]


def first_total(
    connection: duckdb.DuckDBPyConnection, table: str, readings: Mapping[str, Reading]
) -> int | None:
    """Counted from 1, among the rows beneath the header."""
    numbers = [f"TRY_CAST({each.sql} AS DOUBLE)" for each in readings.values() if each.holds_numbers]
    texts = [cell for cell, each in readings.items() if not each.holds_numbers]
    if not (numbers and texts):
        return None
    label, line = (
        " OR ".join(f"regexp_full_match({cell}, {literal(pattern)})" for cell in texts)
        for pattern in (_LABEL, _LINE)
    )
    named = f"coalesce({', '.join(texts)}) NOTNULL"
    label += f" OR NOT {named} AND (SELECT count_if(NOT {named}) = 1 AND max(rowid) > 1 FROM {table})"
    if not connection.execute(f"FROM {table} WHERE {label} LIMIT 1").fetchall():
        return None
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
        f"""WITH marked (row, label, line, {", ".join(names)}) AS MATERIALIZED (
            SELECT rowid + 1, coalesce({label}, false), {line}, {", ".join(numbers)} FROM {table})
        SELECT min(row) FILTER (label), {", ".join(lists)}
        FROM (SELECT *, count_if(label) OVER (ORDER BY row DESC) AS below FROM marked)
        GROUP BY below ORDER BY below DESC"""
    )
    groups = [_Group(*each) for each in found.fetchall()]
    return _grand_total(groups) or _subtotal(groups, step=0) or _subtotal(groups, step=1)


def _grand_total(groups: Sequence[_Group]) -> int | None:
    """One column is proof enough, and its parts may have been rounded."""
    for column in range(len(groups[0].stated)):
        stated = sum(each.stated[column] for each in groups)
        added = sum(each.added[column] for each in groups)
        lines = sum(each.lines[column] for each in groups)
        if sum(each.parts[column] for each in groups) < 2 and [each.row for each in groups] != [2]:
            continue
        for each in groups:
            own = each.stated[column]
            if own and any(
                isclose(own, n, rel_tol=0.01) for n in (added, added - lines, added + stated - own)
            ):
                return each.row
    return None


def _subtotal(groups: Sequence[_Group], step: int) -> int | None:
    """Most labelled rows must add up their neighbours: those above, or with a step those beneath."""
    pairs = [
        (each, own) for each, own in zip(groups, groups[step:], strict=False) if _adds_up(each.stated, own)
    ]
    telling = any(max(own.parts) > 1 and max(map(abs, each.stated)) >= _NO_CHANCE for each, own in pairs)
    return pairs[0][0].row if telling and 2 * len(pairs) > sum(any(each.stated) for each in groups) else None


def _adds_up(stated: Sequence[float], own: _Group) -> bool:
    filled = [(n, added) for n, added in zip(stated, own.added, strict=True) if n]
    equal = [n for n, added in filled if isclose(n, added, rel_tol=0.001)]
    return 2 * len(equal) > len(filled)
