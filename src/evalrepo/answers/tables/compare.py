"""Whether two tables hold the same rows, and if not, how they differ."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import islice
from math import isqrt
from typing import Literal

from evalrepo.answers.table import Cells, DifferingRow, Table, TableDifference
from evalrepo.answers.tables.cells import Column, TableRules, trusted_columns
from evalrepo.answers.tables.headings import may_hold, names_it, plain_name
from evalrepo.answers.tables.totals import adds_up, rounds_to, split_totals

Row = tuple[Hashable, ...]
Amounts = tuple[Decimal, ...]
Windows = Sequence[tuple[Decimal, Decimal]]

_LOOKS_FOR_EACH_ROW = 20
_LOOKS_AT_LEAST = 200_000


@dataclass
class Pairing:
    """Positions of the rows that found no partner. Where `sure` is false, the search gave up."""

    missing: list[int] = field(default_factory=list)
    extra: list[int] = field(default_factory=list)
    sure: bool = True

    @property
    def complete(self) -> bool:
        return not (self.missing or self.extra)


def pair_rows(columns: Sequence[Column], expected: Sequence[Row], observed: Sequence[Row]) -> Pairing:
    """A row may be longer than `columns`; the further cells must be equal."""
    measures = [place for place, column in enumerate(columns) if column.is_measure]
    groups: dict[Row, tuple[list[tuple[Amounts, int]], ...]] = defaultdict(lambda: ([], []))
    for side, rows in enumerate((expected, observed)):
        for position, row in enumerate(rows):
            exact, amounts = list(row), []
            for place in measures:
                if isinstance(amount := row[place], Decimal):
                    exact[place] = Decimal
                    amounts.append(amount)
            groups[tuple(exact)][side].append((tuple(amounts), position))

    pairing = Pairing()
    search = _Search(max(_LOOKS_AT_LEAST, _LOOKS_FOR_EACH_ROW * len(expected)))
    for key, (wanted, given) in groups.items():
        wanted.sort()
        given.sort()
        held = [columns[place] for place in measures if key[place] is Decimal]
        if len(wanted) == len(given) == 1 and _fits(held, given[0][0], wanted[0][0]):
            continue
        owners = search.owners(held, [each[0] for each in wanted], [each[0] for each in given])
        paired = set(owners.values())
        pairing.missing += (position for index, (_, position) in enumerate(wanted) if index not in paired)
        pairing.extra += (position for index, (_, position) in enumerate(given) if index not in owners)
    return Pairing(sorted(pairing.missing), sorted(pairing.extra), search.looks > 0)


class _Index:
    """Some of the sorted rows, in blocks by their first measure, each of which is sorted by the last."""

    def __init__(self, given: list[Amounts], members: Iterable[int]) -> None:
        self.given = given
        self._firsts = [amounts[0] for amounts in given]
        self._size = 2 * isqrt(len(given))
        self._blocks: list[list[tuple[Decimal, int]]] = [[] for _ in range(len(given) // self._size + 1)]
        for index in members:
            self._blocks[index // self._size].append((given[index][-1], index))
        for block in self._blocks:
            block.sort()

    def near(self, windows: Windows) -> Iterator[Iterator[tuple[Decimal, int]]]:
        first, last = bisect_left(self._firsts, windows[0][0]), bisect_right(self._firsts, windows[0][1])
        low, high = windows[-1]
        for block in self._blocks[first // self._size : (last - 1) // self._size + 1] if first < last else ():
            places = range(bisect_left(block, (low, 0)), bisect_left(block, (high, len(self.given))))
            yield map(block.__getitem__, places)

    def remove(self, index: int) -> None:
        block = self._blocks[index // self._size]
        del block[bisect_left(block, (self.given[index][-1], index))]


class _Search:
    """Sorting pairs nearly every table. What it leaves is searched for, within a budget that keeps it n log n."""

    def __init__(self, looks: int) -> None:
        self.looks = looks

    def owners(
        self, columns: Sequence[Column], wanted: list[Amounts], given: list[Amounts]
    ) -> dict[int, int]:
        """For each given row that has a partner, that wanted row. Both lists are sorted."""
        owners: dict[int, int] = {}
        at = 0
        for index, amounts in enumerate(wanted):
            while at < len(given) and given[at] < amounts and not _fits(columns, given[at], amounts):
                at += 1
            if at < len(given) and _fits(columns, given[at], amounts):
                owners[at] = index
                at += 1
        # With one measure, that sweep has found as many pairs as there are.
        if len(owners) == min(len(wanted), len(given)) or (
            len(columns) == 1 and columns[0].rules.tolerance.relative < 1
        ):
            return owners
        paired = set(owners.values())
        free = _Index(given, (index for index in range(len(given)) if index not in owners))
        everyone = _Index(given, range(len(given)))
        for index in range(len(wanted)):
            if index not in paired and self.looks > 0:
                self._make_room(index, columns, wanted, free, everyone, owners)
        return owners

    def _make_room(
        self,
        start: int,
        columns: Sequence[Column],
        wanted: list[Amounts],
        free: _Index,
        everyone: _Index,
        owners: dict[int, int],
    ) -> None:
        """Find a free partner, or a chain of rows that can each move on to another."""
        came_from: dict[int, int | None] = {}  # for a given row: the given row whose owner would move to it
        waiting: deque[tuple[int, int | None]] = deque([(start, None)])
        while waiting and self.looks > 0:
            index, holds = waiting.popleft()
            windows = list(map(Column.window, columns, wanted[index]))
            for taken in self._within(free, windows):
                free.remove(taken)
                while holds is not None:
                    owners[taken], taken, holds = owners[holds], holds, came_from[holds]
                owners[taken] = start
                return
            for other in self._within(everyone, windows):
                if other not in came_from:
                    came_from[other] = holds
                    waiting.append((owners[other], other))

    def _within(self, rows: _Index, windows: Windows) -> Iterator[int]:
        for block in rows.near(windows):
            self.looks -= 1
            for _, index in block:
                self.looks -= 1
                if all(
                    low <= each <= high for each, (low, high) in zip(rows.given[index], windows, strict=True)
                ):
                    yield index


def _fits(columns: Sequence[Column], given: Amounts, wanted: Amounts) -> bool:
    return given == wanted or all(map(Column.allows, columns, given, wanted))


_SAMPLE = 200
_WIDEST = 100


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
        self._allowed = [self._may_hold(place) for place in range(len(columns))]

    def _may_hold(self, place: int) -> list[int]:
        """The agent's columns that may stand for a trusted one. A heading outranks what stands under it."""
        column = self._columns[place]
        if place in self._named:
            return [self._named[place]]
        if not column.is_measure or len(self._free) > _WIDEST:
            return self._free
        headings = {
            index: self._observed.columns[index]
            for index in self._free
            if all(row[index] is None for row in self._sample.rows)
            or any(
                re.match(r"[^\w]*(?:[A-Z]{1,3}\W*)?(?:\d|NaN)", row[index] or "") for row in self._sample.rows
            )
        }
        others = [each.name for each in self._columns if each.is_measure and each is not column]
        allowed = may_hold(column.name, others, headings, column.rules.question)
        return allowed if headings else self._free

    def values(self, place: int, index: int) -> list[Hashable]:
        """The agent's column `index`, read as the trusted column `place`."""
        if (place, index) not in self._read:
            self._read[place, index] = self._columns[place].read(self._observed, index)
        return self._read[place, index]

    def promising(self) -> Iterator[list[int]]:
        """Each choice in which every column, taken alone, holds the right values. Only these can pass."""
        options = []
        for place, column in enumerate(self._columns):
            # Reading text as numbers or dates is slow, so a few rows rule a column out first.
            alike = [
                each
                for each in self._allowed[place]
                if column.likeness(self._sample, each)[1] == len(self._sample.rows)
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
            for index in self._allowed[place]
        ]
        for (_, alike), place, index in sorted(shared, key=lambda each: each[0], reverse=True):
            is_likely = alike or names_it(self._observed.columns[index], self._columns[place].name)
            if is_likely and place not in chosen and index not in chosen.values():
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
            for at in by_labels[tuple(shown[place][row] for place in labels)][:_SAMPLE]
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
