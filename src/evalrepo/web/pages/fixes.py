"""Diagnose a run's failures, and approve or reject a fix."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from evalrepo.app.diagnose import ApproveRequest, DiagnoseRequest, approve_fix, diagnose_run, reject_fix
from evalrepo.reports.text import plural
from evalrepo.web.jobs import Job
from evalrepo.web.pages.context import RequestContext

router = APIRouter(prefix="/runs/{run}")


@router.post("/diagnose")
def diagnose_(ctx: RequestContext, run: str, name: str | None = None) -> Response:
    def work(job: Job) -> str:
        found = diagnose_run(ctx.workspace.fork(), DiagnoseRequest(run, [name] if name else []), job)
        notice = ctx.notice([f"The diagnosis found {plural(len(found.fixes), 'cause')}.", *found.notes])
        return ctx.link("runs", found.run, *(["result"] if name else []), name=name, notice=notice)

    return ctx.start(Job("Diagnosing", ctx.env), work, quick=True)


@router.post("/fixes/{fix_id}/approve")
def approve(
    ctx: RequestContext, run: str, fix_id: str, into: Annotated[str | None, Form()] = None
) -> Response:
    def work(job: Job) -> str:
        fix, after = approve_fix(ctx.workspace.fork(), ApproveRequest(fix_id, run, into), job)
        assert fix.trial
        trial = fix.trial
        lines = [
            f"The fix is committed to {trial.environment}, and this is its run.",
            f"It helped {len(trial.helped)} of {plural(len(fix.questions), 'question')}, and broke {len(trial.broke)}.",
            "Merge to production to keep it.",
        ]
        return ctx.link("runs", after.header.id, env=trial.environment, notice=ctx.notice(lines))

    return ctx.start(Job("Trying the fix", ctx.env), work)


@router.post("/fixes/{fix_id}/reject")
def reject(ctx: RequestContext, run: str, fix_id: str) -> Response:
    reject_fix(ctx.workspace, fix_id, run)
    return ctx.go(ctx.link("runs", run, notice=ctx.notice(["The fix is rejected."])))
