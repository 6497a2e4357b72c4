"""Find the stored run that a request names, and report it one page at a time."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

from fastapi import Response
from pydantic import Field

from evalrepo.errors import Conflict
from evalrepo.evaluations.case import Key
from evalrepo.grading.comparison import Comparison
from evalrepo.grading.gate import Gate
from evalrepo.grading.results import Result
from evalrepo.runs.report import ReportedRun, report_of
from evalrepo.runs.run import Run
from evalrepo.web.api.conventions import Paged, Window, as_response
from evalrepo.web.jobs import Job
from evalrepo.web.workspace import Workspace

_LISTS = ("regressions", "recoveries", "flips", "added", "removed", "redefined", "unmeasured")
Totals = Annotated[dict[str, int], Field(description="The length of each paged list in `comparison`.")]


@dataclass(frozen=True)
class ComparisonPage:
    """One page of a comparison: each of its lists of questions is cut by the same window."""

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


class PagedReport(Paged):
    """What `run --json` prints, with one page of `run.results` and of the lists in `comparison`."""

    run: ReportedRun
    gate: Gate
    comparison: Comparison | None = Field(None, description="Left out where there is no baseline.")
    comparison_totals: Totals | None = None
    run_url: str | None


def running_job(workspace: Workspace, run_id: str) -> Job | None:
    job = workspace.jobs.of_run(run_id)
    return job if job and not job.finished.is_set() else None


def stored_run(workspace: Workspace, name: str, grading: int | None = None) -> Run:
    """Load the run that a request names. For a run that could not start, raise the reason."""
    if running_job(workspace, name):
        raise Conflict(f"run {name} is still going on", fix="Wait for it, or stop it.")
    if (job := workspace.jobs.of_run(name)) and job.error and not workspace.store.has(name):
        raise job.error.with_traceback(None)
    return workspace.run(name, grading)


def reported(run: Run, page: Window, only: Result | None = None, status: int = 200) -> Response:
    results = (only,) if only else run.results
    report = report_of(run, tuple(page.of(results)))
    reply = PagedReport(
        run=report.run, gate=report.gate, comparison=None, run_url=report.run_url, **page.extent(results)
    )
    if report.comparison is None:
        return as_response(reply, status, {"comparison", "comparison_totals"})
    part = ComparisonPage.of(report.comparison, page, only.case.key if only else None)
    reply.comparison, reply.comparison_totals = part.comparison, part.totals
    reply.more |= page.extent(part.longest)["more"]  # the removed questions may outnumber the results
    return as_response(reply, status)
