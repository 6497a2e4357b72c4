"""Whether two tables hold the same rows, and if not, how they differ."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import islice
from typing import Literal

from evalrepo.answers.table import Cells, DifferingRow, Table, TableDifference
from evalrepo.answers.tables.cells import Column, TableRules, plain_name, trusted_columns
from evalrepo.answers.tables.rows import Pairing, Row, pair_rows

_SAMPLE = 200


class ColumnChoices:
    def __init__(self, columns: Sequence[Column], observed: Table) -> None:
        self._columns, self._observed = columns, observed
        self._read: dict[tuple[int, int], list[Hashable]] = {}
        self._sample = replace(observed, rows=observed.rows[:: len(observed.rows) // _SAMPLE + 1])
        self._named: dict[int, int] = {}
        self._free = list(range(len(observed.columns)))
        names = [plain_name(name) for name in observed.columns]
        wanted = [plain_name(column.name) for column in columns]
        for place, name in enumerate(wanted):
            if name and names.count(name) == wanted.count(name) == 1:
                self._named[place] = names.index(name)
                self._free.remove(names.index(name))

    def values(self, place: int, index: int) -> list[Hashable]:
        """The agent's column `index`, read as the trusted column `place`."""
        if (place, index) not in self._read:
            self._read[place, index] = self._columns[place].read(self._observed, index)
        return self._read[place, index]

    def promising(self) -> Iterator[list[int]]:
        """Each choice in which every column, taken alone, holds the right values. Only these can pass."""
        options = []
        for place, column in enumerate(self._columns):
            indexes = [self._named[place]] if place in self._named else self._free
            # Reading text as numbers or dates is slow, so a few rows rule a column out first.
            alike = [
                each for each in indexes if column.likeness(self._sample, each)[1] == len(self._sample.rows)
            ]
            options.append([each for each in alike if _same_values(column, self.values(place, each))])
            if not options[-1]:
                return iter(())
        too_few = any(sum(set(other) <= set(each) for other in options) > len(each) for each in options)
        return iter(()) if too_few else self._extended([], options)

    def nearest(self) -> list[int | None]:
        """The best guess, to show how a failing table differs. None where nothing is left for a column."""
        chosen = dict(self._named)
        shared = [
            (column.likeness(self._sample, index), place, index)
            for place, column in enumerate(self._columns)
            if place not in chosen
            for index in self._free
        ]
        for (_, alike), place, index in sorted(shared, key=lambda each: each[0], reverse=True):
            if alike and place not in chosen and index not in chosen.values():
                chosen[place] = index
        return [chosen.get(place) for place in range(len(self._columns))]

    def _extended(self, chosen: list[int], options: list[list[int]]) -> Iterator[list[int]]:
        if (place := len(chosen)) == len(options):
            yield chosen
            return
        tried: list[list[Hashable]] = []
        for index in options[place]:
            # Of two columns that are equal row for row, one is as good as the other.
            if index not in chosen and self.values(place, index) not in tried:
                tried.append(self.values(place, index))
                yield from self._extended([*chosen, index], options)


def _same_values(column: Column, observed: list[Hashable]) -> bool:
    if not column.is_measure:
        return Counter(observed) == Counter(column.values)
    sides = (observed, column.values)
    others = [Counter(each for each in side if not isinstance(each, Decimal)) for side in sides]
    amounts = [sorted(each for each in side if isinstance(each, Decimal)) for side in sides]
    if others[0] != others[1] or len(amounts[0]) != len(amounts[1]):
        return False
    # From 100% on, a greater amount can allow a smaller one, so sorting proves nothing.
    return column.rules.tolerance.relative >= 1 or all(map(column.allows, *amounts))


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
