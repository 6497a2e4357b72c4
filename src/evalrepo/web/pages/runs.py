"""The run history, one run, and what is done to a whole run."""

from collections import Counter
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.app.caller import execute_plan
from evalrepo.app.diagnose import list_fixes
from evalrepo.app.editing import Saved
from evalrepo.app.regrade import RegradeRequest, regrade
from evalrepo.app.results import pin_baseline
from evalrepo.app.run import RunRequest, plan_run
from evalrepo.grading.metrics import metrics_of
from evalrepo.grading.results import Result
from evalrepo.reports.json_report import json_report
from evalrepo.reports.run_blocks import (
    criteria_blocks,
    layer_blocks,
    needing_attention,
    run_facts,
    tag_blocks,
    verdict_changes,
)
from evalrepo.reports.text import Block, plural
from evalrepo.runs.run import Run
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import Paged, RequestContext

router = APIRouter(prefix="/runs")


@dataclass(frozen=True)
class _Digest:
    results: list[Result]  # those that need attention first
    counts: Counter[str]
    facts: list[tuple[str, str]]
    blocks: list[Block]

    @classmethod
    def of(cls, run: Run) -> "_Digest":
        first = needing_attention(run.results)
        taken = {each.case.key for each in first}
        metrics = metrics_of(run.results)
        return cls(
            [*first, *(each for each in run.results if each.case.key not in taken)],
            Counter(each.verdict or "error" for each in run.results),
            [(label, text) for label, text in run_facts(run, metrics) if label not in ("Official", "Trial")],
            [*criteria_blocks(run), *layer_blocks(run, metrics), *tag_blocks(metrics)],
        )


@router.get("")
def runs(ctx: RequestContext, everywhere: bool = False, page: int = 1) -> Response:
    outlines = ctx.workspace.outlines(None if everywhere else ctx.env)
    return ctx.show("runs.html", paged=Paged.of(outlines, page), everywhere=everywhere)


@router.get("/{name}")
def run(
    ctx: RequestContext,
    name: str,
    grading: int | None = None,
    verdict: str = "",
    search: str = "",
    page: int = 1,
) -> Response:
    workspace = ctx.workspace
    if (job := workspace.jobs.find(name)) and not job.finished.is_set():
        return ctx.go(ctx.link("jobs", job.id))
    found = workspace.run(name, grading)
    key, words = (found.header.id, found.grading.occasion.id), search.strip().casefold()
    digest = workspace.cached(("digest", key), lambda: _Digest.of(found))
    results = workspace.cached(
        ("results", key, verdict, words),
        lambda: [
            each
            for each in digest.results
            if verdict in ("", each.verdict or "error")
            and words in f"{each.case.name} {each.case.question.question}".casefold()
        ],
    )
    return ctx.show(
        "run.html",
        run=found,
        digest=digest,
        paged=Paged.of(results, page),
        verdict=verdict,
        search=search,
        fixes=list(list_fixes(workspace, found.header.id)),
    )


@router.get("/{name}/report")
def report(ctx: RequestContext, name: str, grading: int | None = None) -> Response:
    found = ctx.workspace.run(name, grading)
    headers = {"Content-Disposition": f'attachment; filename="{found.header.id}.json"'}
    return Response(json_report(found), media_type="application/json", headers=headers)


@router.post("/{name}/regrade")
def regrade_(ctx: RequestContext, name: str, refresh: Annotated[bool, Form()] = False) -> Response:
    return start_regrade(ctx, name, ctx.env, refresh=refresh)


def start_regrade(
    ctx: RequestContext,
    name: str,
    env: str,
    *,
    refresh: bool = False,
    saved: Saved | None = None,
    result: str | None = None,
) -> Response:
    """It ends on the page of the run, or of its `result`."""

    def work(job: Job) -> str:
        done = regrade(ctx.workspace.fork(), RegradeRequest(run=name, env=env, refresh=refresh), job)
        changed = len(verdict_changes(done.before, done.after))
        lines = [f"Saved to {env} as {saved.commit[:8]}."] if saved and saved.changed else []
        lines.append(f"Regraded by the expectations of {env}: {plural(changed, 'verdict')} changed.")
        page = ["runs", done.after.header.id]
        if result:
            page.append("result")
        return ctx.link(*page, env=env, name=result, notice=ctx.notice(lines))

    title = f"Saved as {saved.commit[:8]}; regrading" if saved and saved.changed else "Regrading"
    return ctx.start(Job(title, env), work, quick=True)


@router.post("/{name}/resume")
def resume(ctx: RequestContext, name: str) -> Response:
    plan = plan_run(ctx.workspace.fork(), RunRequest(resume=name))
    return ctx.start(
        Job("Resuming the run", ctx.env, plan.state.header.id), lambda job: execute_plan(job, plan)
    )


@router.post("/{name}/baseline")
def baseline(ctx: RequestContext, name: str) -> Response:
    found, env = pin_baseline(ctx.workspace, name)
    return ctx.go(
        ctx.link("runs", found.header.id, notice=ctx.notice([f"This run is now {env}'s baseline."]))
    )
