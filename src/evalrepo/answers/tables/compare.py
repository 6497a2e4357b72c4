"""Whether two tables hold the same rows, and if not, how they differ."""

import re
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import Literal

from evalrepo.answers.table import Cells, DifferingRow, Table, TableDifference
from evalrepo.answers.tables.cells import Column, TableRules, trusted_columns
from evalrepo.answers.tables.columns import ColumnChoices
from evalrepo.answers.tables.pairing import Pairing, Row, pair_rows
from evalrepo.answers.tables.totals import adds_up, rounds_to, split_totals

_MOST_ALIKE = 200  # rows with the same labels that a summary's row is held against
SHOWN_ROWS = 20
_COLUMN_CHOICES = 120


def compare_tables(
    observed: Table,
    trusted: Table,
    rules: TableRules,
    order: Sequence[int] | None = None,
    ranks: Sequence[int] = (),
) -> TableDifference:
    """With `order`, the order of the rows counts, but rows that are equal in those columns may swap.

    `ranks` tell the ties where the sort is by something else. A row of totals must add up, and is then left out.
    """
    observed, total = split_totals(observed, trusted)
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
    ties = None if order is None else ranks or _ties(expected, order)
    for chosen in islice(promising, _COLUMN_CHOICES):
        rows = rows_by(chosen)
        tagged = (
            [[(*row, tie) for row, tie in zip(side, ties, strict=True)] for side in (expected, rows)]
            if ties
            else [expected, rows]
        )
        pairing = pair_rows(columns, *tagged)
        if pairing.complete:
            if total and not _total_fits(total, observed, choices, columns, chosen):
                shown_total = tuple(total[index] for index in chosen)
                return replace(difference(chosen), outcome="wrong_rows", extra_count=1, extra=(shown_total,))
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


def _total_fits(
    total: Cells, observed: Table, choices: ColumnChoices, columns: Sequence[Column], chosen: Sequence[int]
) -> bool:
    # It is read with the rows, since they settle what a bare number means.
    whole = replace(observed, rows=(*observed.rows, total))
    return all(
        adds_up(column, column.read(whole, index)[-1], choices.values(place, index), total)
        for place, (column, index) in enumerate(zip(columns, chosen, strict=True))
        if column.is_measure
    )


def with_ties_as_named(
    observed: Table, trusted: Table, tied: Table, rules: TableRules, ranks: Sequence[int]
) -> Table:
    """The trusted rows, where those that tie at the query's LIMIT are the ones that the agent chose."""
    pool = replace(trusted, rows=trusted.rows + tied.rows)
    columns, count = trusted_columns(pool, rules), len(trusted.rows)
    rows = list(zip(*(column.values for column in columns), strict=True))
    first = ranks.index(ranks[-1]) if ranks else count - 1
    choices = ColumnChoices(columns, split_totals(observed, pool)[0])
    chosen = [index for index in choices.nearest() if index is not None]
    if len(chosen) < len(columns):
        return trusted
    given = list(zip(*(choices.values(place, index) for place, index in enumerate(chosen)), strict=True))
    others = [given[at] for at in pair_rows(columns, rows[:first], given).extra]
    unnamed = set(pair_rows(columns, rows[first:], others).missing)
    kept = sorted(range(len(rows) - first), key=unnamed.__contains__)[: count - first]
    return replace(trusted, rows=(*trusted.rows[:first], *(pool.rows[first + at] for at in sorted(kept))))


def only_says_less(observed: Table, trusted: Table, rules: TableRules) -> bool:
    """Whether a table leaves out rows or columns, or rounds, but contradicts nothing."""
    columns = trusted_columns(trusted, rules)
    observed = split_totals(observed, trusted)[0]
    choices = ColumnChoices(columns, observed)
    shown = {
        place: choices.values(place, index)
        for place, index in enumerate(choices.nearest())
        if index is not None
    }
    labels = [place for place in shown if not columns[place].is_measure]
    by_labels = defaultdict(list)
    for at in range(len(trusted.rows)):
        by_labels[tuple(columns[place].values[at] for place in labels)].append(at)

    def agrees(place: int, given: Hashable, wanted: Hashable) -> bool:
        is_rounded = isinstance(given, Decimal) and isinstance(wanted, Decimal) and rounds_to(wanted, given)
        return given is None or is_rounded or columns[place].allows(given, wanted)

    return all(
        any(
            all(agrees(place, values[row], columns[place].values[at]) for place, values in shown.items())
            for at in by_labels[tuple(shown[place][row] for place in labels)][:_MOST_ALIKE]
        )
        for row, cells in enumerate(observed.rows)
        if re.search(r"\w", "".join(filter(None, cells)))  # a row of dots stands for those left out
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
