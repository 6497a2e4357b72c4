"""Find the rows of totals that a spreadsheet leaves among the data.

A customer may be called Total, so a label alone proves nothing: the row must also add up others.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import duckdb

from evalrepo.references.csv_columns import Reading
from evalrepo.references.duckdb_text import literal

# Not `Total revenue`, which is a line of a statement that a query may ask for.
_LABEL = r"(?i)\s*((.+ |sub-?)?totals?|totale|sum|summe|gesamt|totaal)\s*(\(.*\))?:?\s*"


class _Group(NamedTuple):
    """One column of the rows down to a labelled row."""

    row: int | None  # None for the rows beneath the last label
    stated: float | None
    added: float
    parts: int


def first_total(
    connection: duckdb.DuckDBPyConnection, table: str, readings: Mapping[str, Reading]
) -> int | None:
    """Counted from 1, among the rows beneath the header."""
    labelled = [f"regexp_full_match({cell}, {literal(_LABEL)})" for cell in readings]
    labelled.append(f"(rowid > 1 AND rowid = (SELECT max(rowid) FROM {table}) AND {min(readings)} ISNULL)")
    is_label = f"coalesce({' OR '.join(labelled)}, false)"
    if not connection.execute(f"FROM {table} WHERE {is_label} LIMIT 1").fetchall():
        return None
    for reading in readings.values():
        found = connection.execute(
            f"""WITH marked AS (
                SELECT rowid + 1 AS row, {is_label} AS label, TRY_CAST(({reading.sql})::VARCHAR AS DOUBLE) AS n
                FROM {table})
            SELECT min(row) FILTER (label), sum(n) FILTER (label), coalesce(sum(n) FILTER (NOT label), 0),
                count(n) FILTER (NOT label)
            FROM (SELECT *, count_if(label) OVER (ORDER BY row DESC) AS below FROM marked)
            WHERE (SELECT bool_or(n <> row) FROM marked)  -- else the column numbers the rows
            GROUP BY below ORDER BY below DESC"""
        )
        if row := _total_among([_Group(*each) for each in found.fetchall()]):
            return row
    return None


def _total_among(groups: Sequence[_Group]) -> int | None:
    data = sum(each.added for each in groups)
    everything = data + sum(each.stated or 0 for each in groups)
    labels = [(at, each.row, each.stated) for at, each in enumerate(groups) if each.stated]
    for _, row, stated in labels:
        if _same(stated, data) or _same(2 * stated, everything):
            return row
    # One subtotal among many labels could be chance. Each may stand beneath its rows, or above them.
    for step in (0, 1):
        own = [(stated, groups[at + step]) for at, _, stated in labels if at + step < len(groups)]
        if any(group.parts > 1 for _, group in own) and all(_same(n, group.added) for n, group in own):
            return labels[0][1]
    return None


def _same(one: float, other: float) -> bool:
    return abs(one - other) < min(0.02, abs(one) / 100)
