"""What is done with stored runs: regrade, override and compare."""

from typing import Annotated, Any

from fastapi import Query, Response
from pydantic import Field

from evalrepo.app import regrade as app
from evalrepo.app import results
from evalrepo.errors import EvalrepoError
from evalrepo.grading.comparison import Comparison
from evalrepo.grading.results import Override, Verdict
from evalrepo.settings.rates import PassRate
from evalrepo.web.api.conventions import ApiCaller, Asked, Name, Page, Paged, Words, Yes, resource
from evalrepo.web.api.stored import ComparisonPage, PagedReport, Totals, reported, stored_run
from evalrepo.web.workspace import Here

router = resource("runs")


class RegradeRequest(Asked):
    dry_run: bool = Field(False, description="Store nothing. It works on any kind of run.")
    refresh: bool = Field(False, description="Run the trusted queries again.")
    min_pass_rate: PassRate | None = None
    yes: Yes = False


class NewOverride(Asked):
    question: Name = Field(description="`EVALUATION/QUESTION` in the run.")
    verdict: Verdict
    reason: Words
    claim: Words | None = Field(None, description="Override one claim: its words, or its number.")


class OverrideList(Paged):
    overrides: list[Override]


@router.post("/runs/{run}/regrade", response_model=PagedReport)
def regrade_run(
    workspace: Here,
    run: str,
    page: Page,
    body: RegradeRequest | None = None,
    env: Annotated[Name | None, Query(description="Whose definitions to use. Default: the run's.")] = None,
) -> Response:
    """Grade the stored answers against the committed definitions. The agent is not called."""
    body, header = body or RegradeRequest(), stored_run(workspace, run).header
    if not (env := env or header.environment):
        raise EvalrepoError(
            f"run {header.id} was made in no environment", fix="Name the definitions to use, with `env`."
        )
    request = app.RegradeRequest(
        run=header.id, env=env, refresh=body.refresh, dry_run=body.dry_run, min_pass_rate=body.min_pass_rate
    )
    done = app.regrade(workspace, request, ApiCaller(allow_cost=body.yes))
    return reported(done.after, page)


@router.get("/runs/{run}/overrides", response_model=OverrideList)
def list_overrides(workspace: Here, run: str, page: Page) -> Any:
    """Oldest first."""
    overrides = workspace.store.overrides(stored_run(workspace, run).header.id)
    return {"overrides": page.of(overrides), **page.extent(overrides)}


@router.post("/runs/{run}/overrides", response_model=PagedReport, status_code=201)
def add_override(workspace: Here, run: str, body: NewOverride, page: Page) -> Response:
    """Set a verdict by hand, as a new grading."""
    after = results.override(
        workspace, results.OverrideRequest(run=stored_run(workspace, run).header.id, **dict(body))
    )
    return reported(after, page, status=201)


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
