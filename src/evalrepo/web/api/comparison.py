"""Two stored runs, side by side."""

from typing import Annotated

from fastapi import Query
from pydantic import Field

from evalrepo.app import results
from evalrepo.grading.comparison import Comparison
from evalrepo.web.api.comparison_pages import ComparisonPage, Totals
from evalrepo.web.api.paging import Page, Paged
from evalrepo.web.api.parameters import Name
from evalrepo.web.api.routing import resource
from evalrepo.web.workspace import Here

router = resource("runs")

Side = Annotated[Name, Query(description="A stored run, or an environment for its baseline.")]


class Compared(Paged):
    """`total` is the length of the longest list."""

    comparison: Comparison
    comparison_totals: Totals
    exit_code: int = Field(description="That of `compare`: 1 on a regression, 2 if something is unmeasured.")


@router.get("/comparison")
def compare(workspace: Here, before: Side, after: Side, page: Page) -> Compared:
    comparison, exit_code = results.compare(workspace, before, after)
    part = ComparisonPage.of(comparison, page)
    return Compared(
        comparison=part.comparison,
        comparison_totals=part.totals,
        exit_code=exit_code,
        **page.extent(part.longest),
    )
