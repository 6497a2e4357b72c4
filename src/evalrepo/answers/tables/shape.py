"""What a reader may know of a trusted table: its headings and its row labels, but no figure and no order."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalrepo.answers.language.names import find_known, name_key
from evalrepo.answers.table import Table
from evalrepo.answers.tables.cells import Column
from evalrepo.answers.tables.periods import Periods, find_periods, parse_period


class Label(NamedTuple):
    """A row label where a text mentions it."""

    place: int  # of its column
    name: str
    start: int
    end: int


@dataclass(frozen=True)
class Shape:
    """A trusted table's headings, the places of its measures, and each other column's labels, sorted."""

    headings: tuple[str, ...]
    measures: tuple[int, ...]
    labels: tuple[tuple[int, tuple[str, ...]], ...]
    locale: str
    has_null_labels: bool

    @classmethod
    def of(cls, table: Table, columns: Sequence[Column], locale: str) -> "Shape":
        measures = tuple(place for place, column in enumerate(columns) if column.is_measure)
        labels = tuple(
            (place, tuple(sorted({cell for row in table.rows if (cell := row[place])})))
            for place in range(len(columns))
            if place not in measures
        )
        has_nulls = any(not row[place] for row in table.rows for place, _ in labels)
        return cls(table.columns, measures, labels, locale, has_nulls)

    def find(self, text: str) -> list[Label]:
        """The labels that a text mentions, in order. Of two that overlap, the longer counts."""
        found: list[Label] = []
        for label in sorted(self._mentions(text), key=lambda each: (each.start, -each.end)):
            if not found or label.start >= found[-1].end:
                found.append(label)
        return found

    def place_of(self, cell: str) -> int | None:
        """The column that has this cell among its labels."""
        if (place := self._places.get(name_key(cell))) is not None:
            return place
        period = parse_period(cell, self.locale) if any(self._periods.values()) else None
        return next((place for place, periods in self._periods.items() if periods.label(period)), None)

    def is_periodic(self) -> bool:
        return any(self._periods.values())

    def _mentions(self, text: str) -> Iterator[Label]:
        for place, names in self.labels:
            if periods := self._periods[place]:
                for period, start, end in find_periods(text, self.locale, days=periods.has_days):
                    if label := periods.label(period):
                        yield Label(place, self._names[place][label], start, end)
            else:
                yield from (Label(place, *mention) for mention in find_known(text, names))

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name_key(name): place for place, names in self.labels for name in names}

    @cached_property
    def _names(self) -> dict[int, dict[Hashable, str]]:
        return {
            place: {name.removesuffix("T00:00:00"): name for name in names} for place, names in self.labels
        }

    @cached_property
    def _periods(self) -> dict[int, Periods]:
        return {
            place: Periods(names, self.headings[place], self.locale) for place, names in self._names.items()
        }
