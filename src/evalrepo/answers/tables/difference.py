"""How two tables differ, as runs store it."""

from dataclasses import dataclass
from typing import Literal

from evalrepo.answers.table import Cell

Cells = tuple[Cell, ...]


@dataclass(frozen=True, slots=True)
class DifferingRow:
    expected: Cells
    observed: Cells


@dataclass(frozen=True, slots=True)
class TableDifference:
    """Rows are in the trusted columns' order. The lists hold the first few, and the counts all.

    `undecided`: the rows are so alike that pairing them would take too long.
    """

    outcome: Literal["same", "wrong_rows", "wrong_order", "missing_column", "undecided"]
    columns: tuple[str, ...] = ()
    missing_columns: tuple[str, ...] = ()
    extra_columns: tuple[str, ...] = ()
    missing_count: int = 0
    extra_count: int = 0
    differing_count: int = 0
    missing: tuple[Cells, ...] = ()
    extra: tuple[Cells, ...] = ()
    differing: tuple[DifferingRow, ...] = ()
