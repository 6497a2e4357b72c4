"""What every kind of spreadsheet is read into, and the flags that settle what it leaves open."""

from dataclasses import dataclass
from typing import Literal

Rows = dict[int, list[str]]  # those that hold something, by the number that a spreadsheet shows


class Typed(str):
    """A number or date that the file stores as one. It is spelt in English, whatever the locale."""

    __slots__ = ()


class Broken(str):
    """Stands for a cell that has no value, and says why."""

    __slots__ = ()
    fix = "Open the file in a spreadsheet, see that the cell shows a value, and save it."


class UnclearScale(Broken):
    __slots__ = ()
    fix = "Give the cell a plain number format, and write any scale in a Scale column."


@dataclass(frozen=True)
class Options:
    sheet: str | None = None
    locale: str | None = None
    encoding: str | None = None
    bare_tolerance: Literal["percent", "fraction", "absolute"] | None = None
    references: Literal["keep", "replace"] | None = None
    prune: bool = False
