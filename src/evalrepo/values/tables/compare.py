"""Whether two tables hold the same rows, and if not, how they differ."""

from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Literal

from evalrepo.values.table import Table
from evalrepo.values.tables.cells import Column, TableRules, trusted_columns
from evalrepo.values.tables.columns import ColumnChoices
from evalrepo.values.tables.difference import Cells, DifferingRow, TableDifference
from evalrepo.values.tables.rows import Pairing, Row, pair_rows

SHOWN_ROWS = 20
_COLUMN_CHOICES = 120


def compare_tables(
    observed: Table, trusted: Table, rules: TableRules, order: Sequence[int] | None = None
) -> TableDifference:
    """With `order`, the order of the rows counts, but rows that are equal in those columns may swap."""
    if not trusted.rows:
        outcome: Literal["same", "wrong_rows"] = "wrong_rows" if observed.rows else "same"
        return TableDifference(
            outcome, observed.columns, extra_count=len(observed.rows), extra=observed.rows[:SHOWN_ROWS]
        )
    columns = trusted_columns(trusted, rules)
    choices = ColumnChoices(columns, observed)
    expected = list(zip(*(column.values for column in columns), strict=True))

    def rows_by(chosen: Sequence[int]) -> list[Row]:
        return list(zip(*(choices.values(place, index) for place, index in enumerate(chosen)), strict=True))

    def difference(chosen: Sequence[int | None]) -> TableDifference:
        unused = tuple(name for index, name in enumerate(observed.columns) if index not in chosen)
        return TableDifference("same", trusted.columns, extra_columns=unused)

    promising, sure = choices.promising(), True
    misordered: list[int] | None = None
    ties = None if order is None else _ties(expected, order)
    for chosen in islice(promising, _COLUMN_CHOICES):
        rows = rows_by(chosen)
        tagged = (
            [[(*row, tie) for row, tie in zip(side, ties, strict=True)] for side in (expected, rows)]
            if ties
            else [expected, rows]
        )
        pairing = pair_rows(columns, *tagged)
        if pairing.complete:
            return difference(chosen)
        sure = sure and pairing.sure
        if ties and not misordered and pair_rows(columns, expected, rows).complete:
            misordered = chosen
    if not sure or next(promising, None):
        return TableDifference("undecided")
    if misordered:
        return replace(difference(misordered), outcome="wrong_order")

    nearest = choices.nearest()
    found = [index for index in nearest if index is not None]
    if len(found) < len(nearest):
        lacking = tuple(
            column.name or f"column {place + 1}"
            for place, column in enumerate(columns)
            if nearest[place] is None
        )
        if observed.rows:
            return replace(difference(nearest), outcome="missing_column", missing_columns=lacking)
    rows = rows_by(found) if observed.rows else []
    shown = [tuple(row[index] for index in found) for row in observed.rows]
    return _itemised(
        difference(nearest),
        pair_rows(columns, expected, rows),
        columns,
        (expected, rows),
        (trusted.rows, shown),
    )


def _ties(rows: Sequence[Row], order: Sequence[int]) -> list[int]:
    """For each position, the first of the run of rows that it ties with."""
    ties = [0]
    for position in range(1, len(rows)):
        tied = all(rows[position][place] == rows[position - 1][place] for place in order)
        ties.append(ties[-1] if tied else position)
    return ties


def _itemised(
    difference: TableDifference,
    pairing: Pairing,
    columns: Sequence[Column],
    values: tuple[Sequence[Row], Sequence[Row]],
    cells: tuple[Sequence[Cells], Sequence[Cells]],
) -> TableDifference:
    """A missing and an extra row that agree in the exact columns are one row that differs."""
    exact = [place for place, column in enumerate(columns) if not column.is_measure]
    # With no exact column, nothing says which row was meant for which.
    pairable = bool(exact) or len(pairing.missing) == len(pairing.extra) == 1
    unclaimed: dict[Hashable, deque[int]] = defaultdict(deque)
    for position in pairing.extra:
        unclaimed[tuple(values[1][position][place] for place in exact)].append(position)
    missing, differing = [], []
    for position in pairing.missing:
        if pairable and (twins := unclaimed.get(tuple(values[0][position][place] for place in exact))):
            differing.append(DifferingRow(cells[0][position], cells[1][twins.popleft()]))
        else:
            missing.append(cells[0][position])
    extra = [
        cells[1][position] for position in sorted(each for twins in unclaimed.values() for each in twins)
    ]
    return replace(
        difference,
        outcome="wrong_rows",
        missing_count=len(missing),
        extra_count=len(extra),
        differing_count=len(differing),
        missing=tuple(missing[:SHOWN_ROWS]),
        extra=tuple(extra[:SHOWN_ROWS]),
        differing=tuple(differing[:SHOWN_ROWS]),
    )
