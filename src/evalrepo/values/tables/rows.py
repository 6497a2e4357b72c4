"""Pair whole rows one to one: equal in the exact columns, and within the tolerance in the measures."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from evalrepo.values.tables.cells import Column

Row = tuple[Hashable, ...]
Amounts = tuple[Decimal, ...]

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
        firsts = [amounts[0] for amounts in given]
        free = [index for index in range(len(given)) if index not in owners]
        for index in range(len(wanted)):
            if index not in paired and self.looks > 0:
                self._make_room(index, columns, wanted, given, firsts, free, owners)
        return owners

    def _make_room(
        self,
        start: int,
        columns: Sequence[Column],
        wanted: list[Amounts],
        given: list[Amounts],
        firsts: list[Decimal],
        free: list[int],
        owners: dict[int, int],
    ) -> None:
        """Find a free partner, or a chain of rows that can each move on to another."""
        came_from: dict[int, int | None] = {}  # for a given row: the given row whose owner would move to it
        waiting: deque[tuple[int, int | None]] = deque([(start, None)])
        while waiting and self.looks > 0:
            index, holds = waiting.popleft()
            low, high = columns[0].window(wanted[index][0])
            first, last = bisect_left(firsts, low), bisect_right(firsts, high)
            for place in range(bisect_left(free, first), bisect_left(free, last)):
                self.looks -= 1
                if _fits(columns, given[free[place]], wanted[index]):
                    taken = free.pop(place)
                    while holds is not None:
                        owners[taken], taken, holds = owners[holds], holds, came_from[holds]
                    owners[taken] = start
                    return
            self.looks -= last - first
            for other in range(first, last):
                if other in owners and other not in came_from and _fits(columns, given[other], wanted[index]):
                    came_from[other] = holds
                    waiting.append((owners[other], other))


def _fits(columns: Sequence[Column], given: Amounts, wanted: Amounts) -> bool:
    return given == wanted or all(map(Column.allows, columns, given, wanted))
