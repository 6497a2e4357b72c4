"""Pair the agent's rows with the trusted ones, within the tolerance, in n log n time."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from math import isqrt

from evalrepo.answers.tables.cells import Column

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
