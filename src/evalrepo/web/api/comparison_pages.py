"""A comparison in pages: each of its lists of questions is cut by the same window."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from pydantic import Field

from evalrepo.evaluations.case import Key
from evalrepo.grading.comparison import Comparison
from evalrepo.web.api.paging import Window

_LISTS = ("regressions", "recoveries", "flips", "added", "removed", "redefined", "unmeasured")

Totals = Annotated[dict[str, int], Field(description="The length of each paged list in `comparison`.")]


@dataclass(frozen=True)
class ComparisonPage:
    comparison: Comparison
    totals: dict[str, int]
    longest: list[Any]

    @classmethod
    def of(cls, whole: Comparison, page: Window, only: Key | None = None) -> "ComparisonPage":
        lists = {
            name: [each for each in getattr(whole, name) if only in (None, (each.evaluation, each.id))]
            for name in _LISTS
        }
        cut: dict[str, Any] = {name: tuple(page.of(items)) for name, items in lists.items()}
        totals = {name: len(items) for name, items in lists.items()}
        return cls(replace(whole, **cut), totals, max(lists.values(), key=len))
